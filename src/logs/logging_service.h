#pragma once

#include <functional>
#include <string>

#include "base/status.h"
#include "rpc/method_table.h"

namespace shunter::logs {

// Turns a project's id or number into its id.
using ProjectIdLookup = std::function<StatusOr<std::string>(const std::string&)>;

// Cloud Logging's ListLogEntries, over the job folders below `root`.
void AddLoggingMethods(std::string root, ProjectIdLookup project_id_of, rpc::MethodTable& methods);

}  // namespace shunter::logs
