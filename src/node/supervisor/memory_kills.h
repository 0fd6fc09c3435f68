#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"

namespace shunter::supervisor {

// The kernel does not tell a parent why its child got SIGKILL. This gathers the evidence that it
// was for memory, and that the victim was this replica and not a neighbour.
class MemoryKills {
 public:
  // In a container, every process of the control group is the replica's.
  explicit MemoryKills(bool has_own_group);

  Nanos NextLook() const { return next_look_; }
  void Look();
  // For a command that has just died of SIGKILL, whose largest process had `peak_bytes`.
  bool Explains(int64_t peak_bytes);

 private:
  int64_t KillsInGroup() const;
  int64_t Limit() const;

  bool has_own_group_;
  Nanos start_since_boot_;
  // The folder of this process's memory control group; empty if it has none that counts kills.
  std::string group_;
  int64_t count_;
  Nanos next_look_;
  Nanos last_rise_ = 0;
};

// Whether a record of the kernel's log tells of a process of about this size being killed for
// memory.
bool TellsOfKill(std::string_view record, int64_t peak_bytes);

}  // namespace shunter::supervisor
