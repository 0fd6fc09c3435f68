#pragma once

#include <cstdint>

#include "base/clock.h"

namespace shunter::supervisor {

// The kernel does not tell a parent why its child got SIGKILL, but it counts its kills for memory.
// This notes when that count rises.
class MemoryKills {
 public:
  MemoryKills();

  Nanos NextLook() const { return next_look_; }
  void Look();
  // Since this was made, and within the minute that a very large process may take to die.
  bool HappenedLately();

 private:
  int64_t count_;
  Nanos next_look_;
  Nanos last_rise_ = 0;
};

}  // namespace shunter::supervisor
