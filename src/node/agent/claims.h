#pragma once

#include <string>

#include "node/attempt_folder.h"

// A replica's claim is a file that only one process can make, on NFS too. Its agent makes it before
// anything runs, so no replica runs twice whatever an engine repeats. The service makes it for a
// replica that is not to start after all.
namespace shunter::node {

struct Claim {
  // Empty in the service's claims, and in that of a replica that cannot use its GPUs.
  std::string address;
  int port = 0;
};

// ALREADY_EXISTS if it was made before.
Status MakeClaim(const AttemptFolder& folder, const std::string& replica, const Claim& claim);
StatusOr<Claim> ReadClaim(const AttemptFolder& folder, const std::string& replica);
// Sorted. An NFS client remembers for a minute that a file was missing, but lists a folder afresh.
StatusOr<Strings> ClaimedReplicas(const AttemptFolder& folder);

}  // namespace shunter::node
