#pragma once

#include <functional>
#include <string>

#include "base/clock.h"
#include "base/json.h"
#include "net/http/client.h"

namespace shunter::executor {

// Reads a file of YAML or JSON that holds one map.
using MapReader = std::function<StatusOr<Json>(const std::string& path)>;

// How to reach a cluster's API, and who to be there.
struct ClusterAccess {
  // The kubeconfig's files, and the context in them. Both are empty in a pod.
  Strings files;
  std::string context;
  std::string server;
  std::string default_namespace;
  http::Network network;
  std::string token;
  // Credentials are to be found again by then: tokens and certificates are rotated.
  Nanos expiry = 0;
};

// From `files`, or else as kubectl finds it: KUBECONFIG, ~/.kube/config, then the pod's own service
// account. `context` is "" for the current one. With `with_plugin` it runs the user's credential
// plugin, if they have one, and is UNAVAILABLE if that fails.
StatusOr<ClusterAccess> FindClusterAccess(const Strings& files, const std::string& context,
                                          const MapReader& read, bool with_plugin);

// `chosen`, unless that is empty.
std::string NamespaceIn(const ClusterAccess& access, const std::string& chosen);

}  // namespace shunter::executor
