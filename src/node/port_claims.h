#pragma once

#include "base/file.h"

// Ports for replicas that share their address with others. The port itself must stay free for the
// replica, so jobs claim a name made from it instead. That holds across services and users, and
// ends with the process.
namespace shunter::node {

// Not open if the port is claimed or in use.
Fd TryToClaimPort(int port);

struct ClaimedPort {
  int number = 0;
  Fd claim;
};
StatusOr<ClaimedPort> ClaimAnyPort();

}  // namespace shunter::node
