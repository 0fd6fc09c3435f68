#pragma once

#include <vector>

#include "net/http/client.h"
#include "node/gang.h"
#include "proto/config.pb.h"

// How the service reaches the public buckets of its configuration. `port` is its own.
namespace shunter::server {

Strings PublicNames(const Config& config);

// That of the shell that started the service, unless its proxy is the service itself.
http::Network WayToGoogle(int port);

std::vector<node::Mount> PublicMounts(const Config& config, int port);

}  // namespace shunter::server
