#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"
#include "node/agent/mounts.h"
#include "node/attempt_spec.h"
#include "node/confinement/machine_view.h"
#include "node/sandbox/private_network.h"

// All that differs between an agent of a whole gang and an agent that an engine has placed. `first`
// is the first of the agent's replicas, or its only one.
namespace shunter::node {

// Where an agent's replicas are. It holds their addresses and mounts while it lives.
struct Placement {
  // The values of the gang's placeholders.
  StringMap values;
  std::vector<Fd> relay_listeners;
  // Absent on the machine's own network.
  std::optional<PrivateNetwork> network;
  // What the replicas' sandboxes have in common; absent where there are none.
  std::optional<Sandbox> sandbox;
  // What they all see, if they are a member's and are confined to that.
  std::optional<SandboxMounts> confined;
  // What stands for /gcs where there is none; otherwise empty.
  std::string gcs_substitute;
  Mounts mounts;
  // These keep ports and the attempt for this process.
  std::vector<Fd> reservations;
  // What the user should know of how this differs from Vertex.
  Strings notices;
};

// Makes sure that no replica runs twice: ALREADY_EXISTS if another agent came first.
Status ClaimReplicas(const AttemptSpec& spec, const Replica& first, Placement& placement);

// On an engine it takes the addresses from the claims, which must all be there. On this machine a
// distributed gang gets a private network where it can: a name for each replica, and Vertex's port
// for all. Otherwise each replica gets a port of its own on loopback.
Status Place(const AttemptSpec& spec, const Replica& first, Placement& placement);

}  // namespace shunter::node
