#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace shunter::node {

// Connects to the service.
using Dialer = std::function<StatusOr<Fd>()>;

// Runs the proxy that a job's replicas use, for the rest of the process's life. Google's API hosts
// and plain requests go to the service; any other host is reached from here, so that a download
// does not depend on the service being up. Only the job's own user is given such a tunnel.
void StartRelay(std::vector<Fd> listeners, const Dialer& dial, const std::string& upstream_proxy);

}  // namespace shunter::node
