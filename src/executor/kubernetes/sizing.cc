#include "executor/kubernetes/sizing.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/gpu_names.h"
#include "executor/engine/engine.h"
#include "executor/engine/gpu_types.h"

namespace shunter::executor {
namespace {

// The rest is left to the pods that every node has, and to the service.
constexpr double kUsableShare = 0.8;
constexpr double kMebibyte = 1 << 20;
constexpr const char* kGkeGpuLabel = "cloud.google.com/gke-accelerator";
constexpr const char* kProductLabel = "nvidia.com/gpu.product";
constexpr const char* kGkeTpuLabel = "cloud.google.com/gke-tpu-accelerator";

double Amount(const ClusterNode& node, const std::string& resource) {
  const auto found = node.allocatable.find(resource);
  return found == node.allocatable.end() ? 0 : found->second;
}

bool Tolerates(const Json& toleration, const Json& taint) {
  const auto matches = [&](const char* field) {
    return JsonString(toleration, field) == JsonString(taint, field);
  };
  return (JsonString(toleration, "effect").empty() || matches("effect")) &&
         (JsonString(toleration, "key").empty() || matches("key")) &&
         (JsonString(toleration, "operator") == "Exists" || matches("value"));
}

// Kubernetes and the autoscalers set these on a node that is starting, unwell or cordoned.
bool IsPassing(const Json& taint) {
  const std::string key = JsonString(taint, "key");
  return Contains(key, "node.kubernetes.io/") || key.starts_with("node.cloudprovider.") ||
         key.starts_with("karpenter.sh/") || key.ends_with("ClusterAutoscaler") ||
         key.ends_with("not-ready");
}

// The nodes as the site's template leaves them: those that it selects, without the taints that it
// tolerates.
std::vector<ClusterNode> NarrowedBy(const Json& pod_spec, std::vector<ClusterNode> nodes) {
  const Json& selector = JsonField(pod_spec, "nodeSelector");
  for (const auto& label : selector.items()) {
    std::erase_if(nodes, [&](const ClusterNode& node) {
      return Lookup(node.labels, label.key()) != JsonString(selector, label.key());
    });
  }
  for (ClusterNode& node : nodes) {
    for (const Json& toleration : JsonField(pod_spec, "tolerations"))
      std::erase_if(node.taints, [&](const Json& taint) { return Tolerates(toleration, taint); });
  }
  return nodes;
}

bool Suits(const ClusterNode& node, const PodSize& size) {
  return Amount(node, size.device) >= size.devices &&
         std::ranges::includes(node.labels, size.node_selector);
}

bool Admits(const ClusterNode& node, const PodSize& size) {
  return Suits(node, size) && std::ranges::all_of(node.taints, [&](const Json& taint) {
           return std::ranges::any_of(size.tolerations, [&](const Json& toleration) {
             return Tolerates(toleration, taint);
           });
         });
}

// Where the pod can go. If taints keep it from all that suit it, it is sized for those all the
// same, since Kueue or a webhook may yet add a toleration.
std::vector<const ClusterNode*> NodesFor(const PodSize& size,
                                         const std::vector<ClusterNode>& nodes) {
  std::vector<const ClusterNode*> found;
  for (const auto takes : {Admits, Suits}) {
    for (const ClusterNode& node : nodes) {
      if (takes(node, size)) found.push_back(&node);
    }
    if (!found.empty()) break;
  }
  return found;
}

// How many such pods the nodes have the devices for.
int64_t RoomFor(const PodSize& size, const std::vector<ClusterNode>& nodes, auto takes) {
  int64_t room = 0;
  for (const ClusterNode& node : nodes) {
    if (takes(node, size)) room += static_cast<int64_t>(Amount(node, size.device)) / size.devices;
  }
  return room;
}

// Selects the best GPU that has room, by the labels of GKE or of NVIDIA's feature discovery.
void SelectGpu(const node::Group& group, const std::vector<ClusterNode>& nodes, PodSize& size,
               Strings& notices) {
  const node::Resources& wanted = group.like->resources;
  std::set<std::string> types;
  StringMap label_of;
  for (const ClusterNode& node : nodes) {
    // Where a node has both, only this one tells of slices and memory.
    const char* label = node.labels.contains(kProductLabel) ? kProductLabel : kGkeGpuLabel;
    if (node.labels.contains(label)) label_of[*types.insert(node.labels.at(label)).first] = label;
  }
  const Strings order = GpuTypesToTry(types, wanted);
  const auto select = [&](const std::string& type) {
    size.node_selector = type.empty() ? StringMap() : StringMap{{label_of[type], type}};
  };
  if (order.empty()) {
    size.node_selector = {{label_of.begin()->second, wanted.accelerator}};
    return;
  }
  // An autoscaler may add nodes for a mapped request, so one of its kind is enough.
  const size_t needed = wanted.mapped ? 1 : group.count;
  for (const auto takes : {Admits, Suits}) {
    for (const std::string& type : order) {
      select(type);
      if (std::cmp_less(RoomFor(size, nodes, takes), needed)) continue;
      if (const std::string notice = StandInNotice(types, type, wanted); !notice.empty())
        notices.push_back(notice);
      return;
    }
  }
}

// GKE takes a TPU pod only with both labels. Elsewhere no node has them.
StringMap TpuSelector(const node::Resources& wanted, const std::vector<ClusterNode>& nodes) {
  static const StringMap kVersions = {
      {"ct5lp", "tpu-v5-lite-podslice"}, {"ct6e", "tpu-v6e-slice"}, {"tpu7x", "tpu7x"}};
  const std::string version = Lookup(kVersions, Cut(wanted.machine_type, "-").first);
  const bool unlabelled = std::ranges::any_of(nodes, [](const ClusterNode& node) {
    return Amount(node, "google.com/tpu") > 0 && !node.labels.contains(kGkeTpuLabel);
  });
  if (version.empty() || unlabelled) return {};
  StringMap selector = {{kGkeTpuLabel, version}};
  if (!wanted.tpu_topology.empty())
    selector["cloud.google.com/gke-tpu-topology"] = wanted.tpu_topology;
  return selector;
}

PodSize AsAsked(const node::Group& group, const std::vector<ClusterNode>& nodes, Strings& notices) {
  const node::Resources& wanted = group.like->resources;
  PodSize size{.millicpus = int64_t{wanted.cpus} * 1000,
               .memory_mib = wanted.memory_mib,
               .devices = wanted.gpus + wanted.tpu_chips,
               .node_selector = wanted.node_selector};
  if (size.devices == 0) return size;
  const bool tpu = wanted.tpu_chips > 0;
  const std::string usual = tpu ? "google.com/tpu" : "nvidia.com/gpu";
  size.device = wanted.device.empty() ? usual : wanted.device;
  size.tolerations.push_back({{"key", size.device}, {"operator", "Exists"}});
  if (!size.node_selector.empty() || size.device != usual) return size;
  if (tpu) size.node_selector = TpuSelector(wanted, nodes);
  if (!tpu) SelectGpu(group, nodes, size, notices);
  return size;
}

Status CheckDevices(const node::Group& group, const PodSize& size,
                    const std::vector<ClusterNode>& nodes) {
  const int64_t room = RoomFor(size, nodes, Suits);
  double most = 0;
  for (const ClusterNode& node : nodes) most = std::max(most, Amount(node, size.device));
  if (std::cmp_greater_equal(room, group.count)) return OkStatus();
  if (const std::string& card = group.like->resources.accelerator;
      room == 0 && most >= size.devices && IsCardName(card)) {
    return FailedPrecondition(
        "No node is labelled as having {0} of {1}. `--accelerator {0}` takes GPUs of any kind.",
        size.devices, card);
  }
  return FailedPrecondition(
      "The job asks for {} with {} {} each, and the cluster has room for {}: the most on a node is "
      "{}. Ask for fewer. If the cluster adds nodes on demand, map the accelerator under "
      "`resources` in the configuration.",
      Counted(static_cast<int64_t>(group.count), "replica"), size.devices, size.device, room, most);
}

// So that `pods` of this size fit at once on the largest of `nodes`.
void Cap(PodSize& size, std::vector<const ClusterNode*> nodes, size_t pods) {
  std::ranges::sort(nodes, std::greater(),
                    [](const ClusterNode* node) { return Amount(*node, "cpu"); });
  nodes.resize(std::min(nodes.size(), pods));
  for (const ClusterNode* node : nodes) {
    const double share =
        kUsableShare / std::ceil(static_cast<double>(pods) / static_cast<double>(nodes.size()));
    size.millicpus =
        std::min(size.millicpus, static_cast<int64_t>(Amount(*node, "cpu") * share * 1000));
    size.memory_mib = std::min(size.memory_mib,
                               static_cast<int64_t>(Amount(*node, "memory") * share / kMebibyte));
  }
}

std::string TaintNotice(const node::Group& group, const ClusterNode& node) {
  Strings keys;
  for (const Json& taint : node.taints) keys.push_back(JsonString(taint, "key"));
  return Format(
      "Every node that suits {} has a taint that it does not tolerate, such as {}. Add "
      "`tolerations` to kubernetes.podTemplate.",
      group.like->name, Join(keys, " and "));
}

}  // namespace

double ParseQuantity(std::string_view text) {
  static const std::map<std::string_view, double> kUnits = {
      {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},     {"G", 1e9},     {"T", 1e12},   {"P", 1e15},
      {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}};
  const size_t end = text.find_last_of("0123456789.") + 1;
  const auto unit = kUnits.find(text.substr(end));
  if (unit == kUnits.end()) return ParseDouble(text).value_or(0);
  return ParseDouble(text.substr(0, end)).value_or(0) * unit->second;
}

std::optional<ClusterNode> ParseNode(const Json& node) {
  ClusterNode parsed;
  // A cordoned node counts: it is expected back, and a job should wait for it.
  for (const Json& taint : JsonField(JsonField(node, "spec"), "taints")) {
    if (JsonString(taint, "key") == "node-role.kubernetes.io/control-plane") return std::nullopt;
    if (JsonString(taint, "effect") != "PreferNoSchedule" && !IsPassing(taint))
      parsed.taints.push_back(taint);
  }
  const Json& labels = JsonField(JsonField(node, "metadata"), "labels");
  for (const auto& label : labels.items())
    parsed.labels[label.key()] = JsonString(labels, label.key());
  const Json& amounts = JsonField(JsonField(node, "status"), "allocatable");
  for (const auto& amount : amounts.items())
    parsed.allocatable[amount.key()] = ParseQuantity(JsonString(amounts, amount.key()));
  return parsed;
}

StatusOr<std::vector<PodSize>> SizePods(const node::AttemptSpec& spec,
                                        const std::vector<ClusterNode>& nodes,
                                        const Json& pod_template, Strings& notices) {
  const std::vector<ClusterNode> usable = NarrowedBy(JsonField(pod_template, "spec"), nodes);
  const std::vector<node::Group> groups = spec.Groups();
  std::vector<PodSize> sizes;
  std::vector<std::vector<const ClusterNode*>> places;
  places.reserve(groups.size());
  for (const node::Group& group : groups)
    places.push_back(NodesFor(sizes.emplace_back(AsAsked(group, usable, notices)), usable));
  for (size_t i = 0; i < groups.size(); ++i) {
    const node::Resources& wanted = groups[i].like->resources;
    PodSize& size = sizes[i];
    if (wanted.mapped || usable.empty()) continue;
    if (size.devices > 0) RETURN_IF_ERROR(CheckDevices(groups[i], size, usable));
    if (!places[i].empty() && !Admits(*places[i].front(), size))
      notices.push_back(TaintNotice(groups[i], *places[i].front()));
    // It shares its nodes with the groups that can go to any of them.
    const auto is_own = [&](const ClusterNode* node) {
      return std::ranges::binary_search(places[i], node);
    };
    size_t pods = 0;
    for (size_t other = 0; other < groups.size(); ++other)
      pods += std::ranges::any_of(places[other], is_own) ? groups[other].count : 0;
    Cap(size, places[i], pods);
    if (size.millicpus < int64_t{wanted.cpus} * 1000 || size.memory_mib < wanted.memory_mib) {
      notices.push_back(
          CappingNotice(wanted, static_cast<double>(size.millicpus) / 1000, size.memory_mib));
    }
  }
  return sizes;
}

}  // namespace shunter::executor
