#pragma once

#include "base/clock.h"
#include "supervisor/supervisor.h"

namespace shunter::supervisor {

// A sync waits for everything that others have written to the same disk, which could take a shorter
// run longer than its own work.
inline constexpr Nanos kShortestRunToSync = 10 * kSecond;

// Puts the replica's log, and what it wrote through /gcs, on disk.
Status SyncOutput(const ReplicaPlan& plan);

}  // namespace shunter::supervisor
