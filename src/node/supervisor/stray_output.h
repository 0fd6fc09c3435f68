#pragma once

#include <optional>
#include <string>

#include "node/supervisor/supervisor.h"

namespace shunter::supervisor {

// Plain file calls take gs://b/x for the relative path gs:/b/x. This is where that lands.
std::string StrayOutputFolder(const std::string& working_folder);

// Returns a warning if the replica left such output. If it lies in a folder of the user's, it is
// moved to where the replica's working files are kept.
std::optional<std::string> ReportStrayOutput(const ReplicaPlan& plan);

}  // namespace shunter::supervisor
