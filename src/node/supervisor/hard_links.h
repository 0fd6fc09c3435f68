#pragma once

#include <optional>
#include <string>

#include "node/supervisor/supervisor.h"

namespace shunter::supervisor {

// Buckets here take hard links, and Vertex's /gcs does not. Returns a warning if one was made since
// `start`, by the clock that stamps files.
//
// So that its cost does not grow with the buckets, it reads only folders that have changed,
// starting at the top of each bucket and at the paths in the replica's command and variables.
std::optional<std::string> ReportHardLink(const ReplicaPlan& plan, Nanos start);

}  // namespace shunter::supervisor
