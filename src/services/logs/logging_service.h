#pragma once

#include <functional>
#include <string>

#include "api/rpc/method_table.h"
#include "base/status.h"

namespace shunter::logs {

// Turns a project's id or number into its id.
using ProjectIdLookup = std::function<StatusOr<std::string>(const std::string&)>;

// Given a project's id and a job id that is no number, the id that the job's log is kept under.
using JobIdLookup = std::function<std::string(const std::string&, const std::string&)>;

// Cloud Logging's ListLogEntries, over the job folders below `root`.
void AddLoggingMethods(std::string root, ProjectIdLookup project_id_of, JobIdLookup job_id_of,
                       rpc::MethodTable& methods);

}  // namespace shunter::logs
