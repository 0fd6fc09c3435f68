#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace shunter::executor {

// Runs the proxy that a job's replicas use, for the rest of the process's life. Google's API hosts
// and plain requests go to the service; any other host is reached from here, so that a download
// does not depend on the service being up.
void StartRelay(std::vector<Fd> listeners, const std::string& service_socket,
                const std::string& upstream_proxy);

}  // namespace shunter::executor
