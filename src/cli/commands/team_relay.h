#pragma once

#include <sys/types.h>

#include <string>

#include "base/status.h"

namespace shunter::cli {

// Starts the proxy through which Google's clients on this machine reach a team's service, and
// returns its address. It is a process of its own, which ends with the process `user`.
StatusOr<std::string> StartTeamRelay(const std::string& service_url,
                                     const std::string& upstream_proxy, pid_t user);

}  // namespace shunter::cli
