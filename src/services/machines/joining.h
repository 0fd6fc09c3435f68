#pragma once

#include <string>

#include "executor/ray/ray_cluster.h"

// How a machine gets the keys of the service's Ray cluster.
namespace shunter::machines {

inline constexpr const char* kJoinTokenVariable = "SHUNTER_JOIN_TOKEN";
// The line is printed, and may end up in a log.
inline constexpr Nanos kLifeOfJoinToken = kHour;

// The whole command that adds a machine to the head in `folder`. `listen` and `fingerprint` are
// those of the team's address.
StatusOr<std::string> JoinLine(const executor::RayFolder& folder, const std::string& listen,
                               const std::string& fingerprint);

// A join token is signed with Ray's, so none is stored.
std::string MakeJoinToken(const std::string& ray_token, Nanos end);
Status CheckJoinToken(const std::string& ray_token, std::string_view token, Nanos now);

// `request` has the machine's name and its version of Ray.
StatusOr<Json> AdmitMachine(executor::RayCluster& cluster, std::string_view token,
                            const Json& request);

}  // namespace shunter::machines
