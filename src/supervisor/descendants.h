#pragma once

#include <sys/types.h>

namespace shunter::supervisor {

// Makes orphans below this process its own children, so that none can slip away.
void AdoptOrphans();

// Signals every process below this one, whatever session or group it has moved to.
void SignalDescendants(int signal);

// Returns once no process is left below this one.
void KillDescendants();

}  // namespace shunter::supervisor
