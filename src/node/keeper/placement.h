#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"
#include "node/keeper/attempt_plan.h"
#include "node/sandbox/private_network.h"

namespace shunter::node {

// Where on the network an attempt's replicas are. It holds their addresses while it lives.
struct Placement {
  // The values of the gang's stand-ins for hosts, ports and the relay.
  StringMap addresses;
  std::vector<Fd> relay_listeners;
  // Absent on the machine's own network.
  std::optional<PrivateNetwork> network;
  // The content of files such as /etc/hosts, as replicas are to see them.
  StringMap system_files;
  std::vector<Fd> port_reservations;
  // What the user should know of how this differs from Vertex.
  Strings notices;
};

// A distributed gang gets a private network where it can: a name for each replica, and Vertex's
// port for all. Otherwise each replica gets a port of its own on loopback.
StatusOr<Placement> Place(const AttemptPlan& plan);

}  // namespace shunter::node
