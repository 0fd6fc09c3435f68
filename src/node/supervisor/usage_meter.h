#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "base/file.h"
#include "node/supervisor/supervisor.h"
#include "node/supervisor/usage_file.h"

namespace shunter::supervisor {

// Records what the processes below this one use, every second at first and every ten in the end.
class UsageMeter {
 public:
  explicit UsageMeter(const ReplicaPlan* plan);

  Nanos NextLook() const { return next_look_; }
  void Look();

 private:
  void StartGpuReports();
  void AddGpus(Usage& usage);

  const ReplicaPlan* plan_;
  Nanos start_time_ = NowNanos();
  Nanos last_look_ = start_time_;
  Nanos next_look_ = start_time_ + kSecond;
  int64_t last_ticks_;
  // A static program cannot load NVIDIA's library, so nvidia-smi reports in a loop.
  pid_t reporter_ = 0;
  Fd reports_;
  std::string unread_;
  // The latest report of each GPU.
  std::map<std::string, Usage> gpus_;
};

}  // namespace shunter::supervisor
