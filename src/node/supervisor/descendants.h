#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace shunter::supervisor {

// Makes orphans below this process its own children, so that none can slip away.
void AdoptOrphans();

// Every process below this one, parents first.
std::vector<pid_t> Descendants();

// All are 0 for a process that has gone.
struct ProcessFacts {
  pid_t parent = 0;
  // Its processor time, with that of the children that it has waited for.
  int64_t ticks = 0;
  int64_t resident_pages = 0;
  bool waits_for_disk = false;
};
ProcessFacts FactsOf(pid_t process);

// The number that follows `label` in one of the kernel's reports; 0 if there is none.
int64_t NumberAfter(std::string_view report, std::string_view label);

// Signals every process below this one, whatever session or group it has moved to.
void SignalDescendants(int signal);

// Returns once no process is left below this one.
void KillDescendants();

}  // namespace shunter::supervisor
