#include "executor/kubernetes/sizing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/gpu_names.h"
#include "executor/engine/engine.h"

namespace shunter::executor {
namespace {

// The rest is left to the pods that every node has, and to the service.
constexpr double kUsableShare = 0.8;
constexpr double kMebibyte = 1 << 20;
constexpr const char* kGkeGpuLabel = "cloud.google.com/gke-accelerator";
constexpr const char* kGkeTpuLabel = "cloud.google.com/gke-tpu-accelerator";

double Amount(const ClusterNode& node, const std::string& resource) {
  const auto found = node.allocatable.find(resource);
  return found == node.allocatable.end() ? 0 : found->second;
}

// The label of a node that has the very GPU, from GKE or from NVIDIA's feature discovery.
StringMap GpuSelector(const node::Resources& wanted, const std::vector<ClusterNode>& nodes) {
  // Any GPU stands in for one that Vertex rents, but not for a card that the user has named.
  StringMap unmet;
  for (const ClusterNode& node : nodes) {
    for (const char* label : {kGkeGpuLabel, "nvidia.com/gpu.product"}) {
      const std::string value = Lookup(node.labels, label);
      if (NamesAccelerator(value, wanted) && Amount(node, "nvidia.com/gpu") >= wanted.gpus) {
        return {{label, value}};
      }
      if (!value.empty() && IsCardName(wanted.accelerator)) unmet = {{label, wanted.accelerator}};
    }
  }
  return unmet;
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

PodSize AsAsked(const node::Resources& wanted, const std::vector<ClusterNode>& nodes) {
  PodSize size{.millicpus = int64_t{wanted.cpus} * 1000,
               .memory_mib = wanted.memory_mib,
               .devices = wanted.gpus + wanted.tpu_chips,
               .node_selector = wanted.node_selector};
  if (size.devices == 0) return size;
  const bool tpu = wanted.tpu_chips > 0;
  const std::string usual = tpu ? "google.com/tpu" : "nvidia.com/gpu";
  size.device = wanted.device.empty() ? usual : wanted.device;
  if (size.node_selector.empty() && size.device == usual)
    size.node_selector = tpu ? TpuSelector(wanted, nodes) : GpuSelector(wanted, nodes);
  return size;
}

bool Suits(const ClusterNode& node, const PodSize& size) {
  return Amount(node, size.device) >= size.devices &&
         std::ranges::includes(node.labels, size.node_selector);
}

Status CheckDevices(const node::Group& group, const PodSize& size,
                    const std::vector<ClusterNode>& nodes) {
  int64_t room = 0;
  double most = 0;
  for (const ClusterNode& node : nodes) {
    most = std::max(most, Amount(node, size.device));
    if (Suits(node, size)) room += static_cast<int64_t>(Amount(node, size.device)) / size.devices;
  }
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

// So that the whole gang fits at once on the largest nodes that suit this pod.
void Cap(PodSize& size, std::vector<ClusterNode> nodes, size_t gang_size) {
  std::erase_if(nodes, [&](const ClusterNode& node) { return !Suits(node, size); });
  std::ranges::sort(nodes, std::greater(),
                    [](const ClusterNode& node) { return Amount(node, "cpu"); });
  nodes.resize(std::min(nodes.size(), gang_size));
  for (const ClusterNode& node : nodes) {
    const double pods =
        std::ceil(static_cast<double>(gang_size) / static_cast<double>(nodes.size()));
    const double share = kUsableShare / pods;
    size.millicpus =
        std::min(size.millicpus, static_cast<int64_t>(Amount(node, "cpu") * share * 1000));
    size.memory_mib =
        std::min(size.memory_mib, static_cast<int64_t>(Amount(node, "memory") * share / kMebibyte));
  }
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
  // A cordoned node counts: it is expected back, and a job should wait for it.
  for (const Json& taint : JsonField(JsonField(node, "spec"), "taints")) {
    if (JsonString(taint, "key") == "node-role.kubernetes.io/control-plane") return std::nullopt;
  }
  ClusterNode parsed;
  const Json& labels = JsonField(JsonField(node, "metadata"), "labels");
  for (const auto& label : labels.items())
    parsed.labels[label.key()] = JsonString(labels, label.key());
  const Json& amounts = JsonField(JsonField(node, "status"), "allocatable");
  for (const auto& amount : amounts.items())
    parsed.allocatable[amount.key()] = ParseQuantity(JsonString(amounts, amount.key()));
  return parsed;
}

StatusOr<std::vector<PodSize>> SizePods(const node::AttemptSpec& spec,
                                        const std::vector<ClusterNode>& nodes, Strings& notices) {
  std::vector<PodSize> sizes;
  for (const node::Group& group : spec.Groups()) {
    const node::Resources& wanted = group.like->resources;
    PodSize& size = sizes.emplace_back(AsAsked(wanted, nodes));
    if (wanted.mapped || nodes.empty()) continue;
    if (size.devices > 0) RETURN_IF_ERROR(CheckDevices(group, size, nodes));
    Cap(size, nodes, spec.gang.replicas.size());
    if (size.millicpus < int64_t{wanted.cpus} * 1000 || size.memory_mib < wanted.memory_mib) {
      notices.push_back(
          CappingNotice(wanted, static_cast<double>(size.millicpus) / 1000, size.memory_mib));
    }
  }
  return sizes;
}

}  // namespace shunter::executor
