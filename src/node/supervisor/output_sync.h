#pragma once

#include "node/supervisor/supervisor.h"

namespace shunter::supervisor {

// Puts the replica's log, its working files and what it wrote through /gcs on disk.
Status SyncOutput(const ReplicaPlan& plan);

}  // namespace shunter::supervisor
