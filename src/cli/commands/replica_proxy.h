#pragma once

#include <string>

#include "cli/context.h"

namespace shunter::cli {

// Starts a proxy, for the rest of this process's life, through which a gRPC client reaches the
// replicas of `job` by their names, as in workerpool0-0:6009. It goes by way of the job's shells,
// so it works on every executor. Returns the variables that send a program's gRPC calls to it.
StatusOr<StringMap> StartReplicaProxy(const CommonFlags& flags, const std::string& job);

}  // namespace shunter::cli
