#pragma once

#include "api/rpc/method_table.h"
#include "services/logs/parts.h"

namespace shunter::logs {

// Cloud Logging's LoggingServiceV2, over the folders below `parts.root`.
void AddLoggingMethods(const Parts& parts, rpc::MethodTable& methods);
inline void AddLoggingMethods(std::string root, decltype(Parts::project_id_of) a,
                              decltype(Parts::job_id_of) b, rpc::MethodTable& methods) {
  AddLoggingMethods({.root = root,
                     .project_id_of = a,
                     .job_id_of = b,
                     .job_of = [](const rpc::Caller&) { return std::optional<CallingJob>(); }},
                    methods);
}

}  // namespace shunter::logs
