#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "base/clock.h"
#include "node/supervisor/supervisor.h"

namespace shunter::supervisor {

// Starts the shells that are asked for in a replica, while one run of its command lasts. Each is
// minded by a child of this process, which must have no threads.
class ShellHost {
 public:
  ShellHost(const ReplicaPlan* plan, pid_t command);
  ShellHost(const ShellHost&) = delete;
  ShellHost& operator=(const ShellHost&) = delete;
  // Hangs up on all of them.
  ~ShellHost();

  Nanos NextLook() const { return next_look_; }
  void Look();

 private:
  const ReplicaPlan* plan_;
  pid_t command_;
  Nanos pause_;
  Nanos next_look_ = kNever;
  std::set<std::string> started_;
};

}  // namespace shunter::supervisor
