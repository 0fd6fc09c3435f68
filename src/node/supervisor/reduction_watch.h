#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/text.h"

namespace shunter::supervisor {

// The file of findings (reduce/library/nccl_findings.h) beside a worker's log.
std::string FindingsFileOf(std::string_view log_file);

// In a worker of a job with reducers, finds out what the library cannot report about itself: that
// it does not load, or that the program all-reduces without it.
class ReductionWatch {
 public:
  // It does nothing unless these, the command's variables, name a file of findings.
  explicit ReductionWatch(const StringMap* variables);

  Nanos NextLook() const { return next_look_; }
  void Look();

 private:
  void Record(std::string_view finding, std::string_view detail = "") const;
  void TryLoading() const;
  void LookAt(pid_t process);

  const StringMap* variables_;
  std::string file_;
  Nanos start_time_ = NowNanos();
  Nanos next_look_ = kNever;
  bool saw_gloo_ = false;
  bool saw_nccl_ = false;
};

}  // namespace shunter::supervisor
