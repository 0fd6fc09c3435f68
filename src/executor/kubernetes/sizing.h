#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "node/attempt_spec.h"

// What each pod of an attempt asks for, given the nodes that there are. Nothing here does any I/O.
namespace shunter::executor {

struct ClusterNode {
  StringMap labels;
  // What pods can be given: cores of "cpu", bytes of "memory", and counts of devices.
  std::map<std::string, double> allocatable;
  // Those that keep pods away for good, each with a "key", a "value" and an "effect".
  std::vector<Json> taints;
};

// Nothing for one that takes no jobs.
std::optional<ClusterNode> ParseNode(const Json& node);
// "500m", "2", "16Gi", "1e3"; 0 for anything else.
double ParseQuantity(std::string_view text);

struct PodSize {
  int64_t millicpus = 0;
  int64_t memory_mib = 0;
  // An extended resource, such as nvidia.com/gpu; "" for none.
  std::string device;
  int devices = 0;
  StringMap node_selector;
  // Those that shunter adds.
  Json tolerations = Json::array();
};

// One for each of the spec's groups. Without `nodes`, which the service may not be allowed to
// list, every request stands as it is. The error says why no node could ever meet one.
// `pod_template` is the site's, or null.
StatusOr<std::vector<PodSize>> SizePods(const node::AttemptSpec& spec,
                                        const std::vector<ClusterNode>& nodes,
                                        const Json& pod_template, Strings& notices);

}  // namespace shunter::executor
