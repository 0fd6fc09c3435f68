#pragma once

#include <vector>

#include "executor/gang.h"
#include "http/client.h"
#include "proto/config.pb.h"

// How the service reaches the public buckets of its configuration. `port` is its own.
namespace shunter::server {

Strings PublicNames(const Config& config);

// That of the shell that started the service, unless its proxy is the service itself.
http::Network WayToGoogle(int port);

std::vector<executor::Mount> PublicMounts(const Config& config, int port);

}  // namespace shunter::server
