#pragma once

#include <string>

#include "base/json.h"
#include "node/remote/launch.h"

// The parts of a pod that has no volume of the service's. It is given a small program in a
// ConfigMap, which fetches the agent, and its ticket in a Secret that is named for the attempt.
namespace shunter::executor {

inline constexpr const char* kTicketKey = "ticket";

// It is named by its content, and serves every attempt.
std::string BootstrapName();
Json BootstrapConfigMap();

void AddRemoteVolumes(Json& volumes, Json& mounts);
// `launch` has a numeric address.
Strings BootstrapCommand(const node::RemoteLaunch& launch, size_t first,
                         const std::string& index_variable);
Json TicketVariable(const node::AttemptSpec& spec);
// It has the privilege that mounting /gcs takes, so that the replica's container needs none. It
// runs nothing of `image`, which is the replica's so that there is no other to pull.
Json MounterContainer(const std::string& image);

}  // namespace shunter::executor
