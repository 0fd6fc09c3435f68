#include "executor/slurm/allocation.h"

#include <algorithm>
#include <set>

#include "executor/engine/engine.h"
#include "executor/engine/gpu_types.h"

namespace shunter::executor {
namespace {

using Nodes = std::vector<const SlurmNode*>;

// "32+" is the least of several.
int64_t LeadingNumber(std::string_view text) {
  return ParseInt(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

// "[DAYS-][HOURS:]MINUTES:SECONDS", or a word for no limit.
Nanos ParseTimeLimit(std::string_view text) {
  if (!Contains(text, ":")) return kNever;
  const bool has_days = Contains(text, "-");
  int64_t seconds = 0;
  for (const std::string& part : Split(has_days ? Cut(text, "-").second : text, ':'))
    seconds = (seconds * 60) + LeadingNumber(part);
  return (seconds * kSecond) + (has_days ? LeadingNumber(text) * kDay : 0);
}

// "gpu:a100:4(S:0,1),shard:8".
std::map<std::string, int> ParseGres(std::string text) {
  for (size_t open = 0; (open = text.find('(')) != std::string::npos;)
    text.erase(open, std::min(text.find(')', open), text.size()) - open + 1);
  std::map<std::string, int> counts;
  for (const std::string& entry : Split(text, ',')) {
    const Strings parts = Split(entry, ':');
    if (parts.size() < 2) continue;
    const int count = static_cast<int>(LeadingNumber(parts.back()));
    counts[parts[0]] += count;
    if (parts.size() > 2) counts[Format("{}:{}", parts[0], parts[1])] += count;
  }
  return counts;
}

int CountOf(const SlurmNode& node, const std::string& gres) {
  const auto found = node.gres.find(gres);
  return found == node.gres.end() ? 0 : found->second;
}

Nodes Eligible(const Component& component, const std::vector<SlurmNode>& nodes) {
  const Strings partitions = Split(component.partition, ',');
  Nodes eligible;
  std::set<std::string_view> names;
  for (const SlurmNode& node : nodes) {
    if (std::ranges::count(partitions, node.partition) > 0 &&
        CountOf(node, component.gres) >= component.group.like->resources.gpus &&
        names.insert(node.name).second) {
      eligible.push_back(&node);
    }
  }
  return eligible;
}

int MostPerNode(const Component& component, const Nodes& eligible) {
  const int gpus = component.group.like->resources.gpus;
  int most = INT32_MAX;
  for (const SlurmNode* node : eligible)
    most = std::min(most, gpus == 0 ? node->cpus : CountOf(*node, component.gres) / gpus);
  return most;
}

// Whether its partition could hold all of its replicas at once.
bool HasRoom(const Component& component, const std::vector<SlurmNode>& nodes) {
  const Nodes eligible = Eligible(component, nodes);
  return !eligible.empty() &&
         std::ssize(eligible) * MostPerNode(component, eligible) >= component.nodes;
}

// The one that is asked for, or else all, with the default first.
Strings PartitionsToTry(const std::string& asked, const std::vector<SlurmNode>& nodes) {
  if (!asked.empty()) return {asked};
  Strings names;
  for (const SlurmNode& node : nodes) {
    if (std::ranges::count(names, node.partition) == 0)
      names.insert(node.in_default_partition ? names.begin() : names.end(), node.partition);
  }
  return names;
}

// "t4" for gpu:t4.
std::set<std::string> GpuTypesIn(const std::string& partitions,
                                 const std::vector<SlurmNode>& nodes) {
  const Strings names = Split(partitions, ',');
  std::set<std::string> types;
  for (const SlurmNode& node : nodes) {
    if (!partitions.empty() && std::ranges::count(names, node.partition) == 0) continue;
    for (const auto& [name, count] : node.gres) {
      if (name.starts_with("gpu:")) types.emplace(Cut(name, ":").second);
    }
  }
  return types;
}

Strings GresToTry(const node::Resources& wanted, const std::set<std::string>& types) {
  if (wanted.gpus == 0) return {""};
  if (!wanted.device.empty()) return {wanted.device};
  Strings names = GpuTypesToTry(types, wanted);
  if (names.empty()) names.push_back(wanted.accelerator);
  for (std::string& name : names) name = name.empty() ? "gpu" : Format("gpu:{}", name);
  return names;
}

// The best GPU that has room in some partition. Without any, it is the request that comes nearest,
// for the error to name.
Component ChooseNodes(const node::Group& group, const std::string& partition,
                      const std::vector<SlurmNode>& nodes, Strings& notices) {
  const node::Resources& wanted = group.like->resources;
  const std::set<std::string> types = GpuTypesIn(partition, nodes);
  const Strings partitions = PartitionsToTry(partition, nodes);
  Component tried{.group = group, .nodes = static_cast<int>(group.count)};
  std::optional<Component> nearest;
  for (const std::string& gres : GresToTry(wanted, types)) {
    tried.gres = gres;
    for (const std::string& name : partitions) {
      tried.partition = name;
      if (!nearest && !Eligible(tried, nodes).empty()) nearest = tried;
      if (!HasRoom(tried, nodes)) continue;
      const std::string notice = StandInNotice(types, Cut(gres, ":").second, wanted);
      if (!gres.empty() && wanted.device.empty() && !notice.empty()) notices.push_back(notice);
      return tried;
    }
  }
  tried.partition = partition;
  return nearest.value_or(tried);
}

Status NoNodeFor(const Component& component, const std::vector<SlurmNode>& nodes) {
  const node::Replica& replica = *component.group.like;
  std::set<std::string> partitions;
  std::set<std::string> offers;
  for (const SlurmNode& node : nodes) {
    partitions.insert(node.partition);
    for (const auto& [name, count] : node.gres) offers.insert(Format("{}:{}", name, count));
  }
  const std::string first(Cut(component.partition, ",").first);
  if (!first.empty() && !partitions.contains(first)) {
    return FailedPrecondition("Slurm has no partition {}. It has {}.", Quoted(first),
                              Join({partitions.begin(), partitions.end()}, ", "));
  }
  return FailedPrecondition(
      "{} asks for {}:{}, which no node{} has. The nodes have {}. Ask for fewer, or map the "
      "accelerator under `resources` in the configuration.",
      replica.name, component.gres, replica.resources.gpus,
      first.empty() ? "" : " of the partition " + component.partition,
      offers.empty() ? "no GPUs" : Join({offers.begin(), offers.end()}, ", "));
}

int TotalNodes(const std::vector<Component>& components) {
  int total = 0;
  for (const Component& component : components) total += component.nodes;
  return total;
}

// A replica has a node to itself, as on Vertex, unless there are too few. Slurm starts the parts of
// a heterogeneous job only on different nodes.
Status Spread(std::vector<Component>& components, const std::vector<Nodes>& eligible) {
  std::set<std::string_view> all;
  for (const Nodes& nodes : eligible) {
    for (const SlurmNode* node : nodes) all.insert(node->name);
  }
  const auto squeeze = [&](size_t i) {
    Component& component = components[i];
    const int count = static_cast<int>(component.group.count);
    if (component.nodes == 1) return false;
    const int per_node = (count + component.nodes - 2) / (component.nodes - 1);
    if (per_node > MostPerNode(component, eligible[i])) return false;
    component.tasks_per_node = per_node;
    component.nodes = (count + per_node - 1) / per_node;
    return true;
  };
  for (size_t i = 0; i < components.size(); ++i) {
    while (components[i].nodes > std::ssize(eligible[i])) {
      if (squeeze(i)) continue;
      const Component& large = components[i];
      return FailedPrecondition(
          "{} like {} do not fit on the {} of the partition {} that suit them.",
          Counted(static_cast<int64_t>(large.group.count), "replica"), large.group.like->name,
          Counted(std::ssize(eligible[i]), "node"), large.partition);
    }
  }
  // From the last, since GPUs come first and reducers last.
  for (size_t i = components.size(); i > 0 && TotalNodes(components) > std::ssize(all);) {
    if (!squeeze(i - 1)) --i;
  }
  const int total = TotalNodes(components);
  if (total <= std::ssize(all)) return OkStatus();
  return FailedPrecondition(
      "The job needs {} at least, since Slurm gives unlike pools different ones, and there are {}.",
      Counted(total, "node"), all.size());
}

// Slurm would take such a job, and keep it pending for ever.
Status CheckRuleFits(const Component& component, const Nodes& eligible) {
  const auto fits = [&](const SlurmNode* node) {
    return node->cpus >= component.cpus * component.tasks_per_node &&
           node->memory_mib >= component.memory_mib * component.tasks_per_node;
  };
  if (std::ranges::count_if(eligible, fits) >= component.nodes) return OkStatus();
  return FailedPrecondition(
      "By its rule under `resources`, {} asks for {} CPUs and {} MiB, and the partition {} has too "
      "few nodes of that size. Set `cpus` and `memoryGb` in the rule.",
      component.group.like->name, component.cpus, component.memory_mib, component.partition);
}

// Sites keep some back for the system. One that does not count memory leaves it at 1.
int64_t UsableMemory(const SlurmNode& node) { return node.memory_mib * 9 / 10; }

// Sizes the tasks so that the `needed` largest nodes can all take them.
Status Cap(Component& component, Nodes eligible, size_t needed, Strings& notices) {
  const node::Resources& asked = component.group.like->resources;
  component.cpus = asked.cpus;
  component.memory_mib = asked.memory_mib;
  if (asked.mapped) return CheckRuleFits(component, eligible);
  std::ranges::sort(eligible, std::greater(),
                    [](const SlurmNode* node) { return std::pair(node->cpus, node->memory_mib); });
  eligible.resize(std::min(eligible.size(), needed));
  bool counts_memory = true;
  for (const SlurmNode* node : eligible) {
    component.cpus = std::min(component.cpus, std::max(node->cpus / component.tasks_per_node, 1));
    component.memory_mib =
        std::min(component.memory_mib, UsableMemory(*node) / component.tasks_per_node);
    counts_memory = counts_memory && node->memory_mib > 1;
  }
  if (component.cpus < asked.cpus || (counts_memory && component.memory_mib < asked.memory_mib))
    notices.push_back(CappingNotice(asked, component.cpus, component.memory_mib));
  return OkStatus();
}

// Slurm has no request for memory that is not also a limit. So a replica that is to have no limit
// asks for all of a node's, or for its GPUs' share, which leaves the node's other GPUs usable. The
// smallest node decides, so that the job can still run on any.
void LiftMemoryLimit(Component& component, const Nodes& eligible) {
  const node::Resources& asked = component.group.like->resources;
  if (asked.memory_is_limit || asked.memory_mib == 0) return;
  int64_t share = INT64_MAX;
  for (const SlurmNode* node : eligible) {
    share = std::min(
        share, asked.gpus > 0 ? UsableMemory(*node) * asked.gpus /
                                    std::max(CountOf(*node, "gpu"), CountOf(*node, component.gres))
                              : UsableMemory(*node) / component.tasks_per_node);
  }
  component.memory_mib = std::max(component.memory_mib, share);
}

void LimitTime(Allocation& allocation, const Nodes& eligible) {
  for (const SlurmNode* node : eligible) {
    allocation.time_limit = std::min(allocation.time_limit, node->time_limit);
    if (node->default_time != kNever) allocation.has_default_time = true;
  }
}

}  // namespace

std::vector<SlurmNode> ParseNodes(const Strings& lines) {
  std::vector<SlurmNode> nodes;
  for (const std::string& line : lines) {
    const Strings fields = Split(line, '|');
    if (fields.size() != 7) continue;
    nodes.push_back({.name = fields[0],
                     .partition = ReplaceAll(fields[1], "*", ""),
                     .in_default_partition = fields[1].ends_with('*'),
                     .cpus = static_cast<int>(LeadingNumber(fields[2])),
                     .memory_mib = LeadingNumber(fields[3]),
                     .gres = ParseGres(fields[4]),
                     .time_limit = ParseTimeLimit(fields[5]),
                     .default_time = ParseTimeLimit(fields[6])});
  }
  return nodes;
}

StatusOr<Allocation> PlanAllocation(const node::AttemptSpec& spec,
                                    const std::vector<SlurmNode>& nodes,
                                    const std::string& partition) {
  Allocation allocation{.time_limit = spec.gang.time_limit};
  std::vector<node::Group> groups = spec.Groups();
  // Slurm places the parts in order, and one without GPUs could take the only nodes that have them.
  std::ranges::stable_sort(groups, std::greater(),
                           [](const node::Group& group) { return group.like->resources.gpus; });
  std::vector<Nodes> eligible;
  for (const node::Group& group : groups) {
    const node::Resources& wanted = group.like->resources;
    if (wanted.tpu_chips > 0 && !wanted.mapped) {
      return FailedPrecondition(
          "{} asks for a TPU. Map its machine type under `resources` in the configuration.",
          group.like->name);
    }
    Component component = ChooseNodes(
        group, wanted.partition.empty() ? partition : wanted.partition, nodes, allocation.notices);
    eligible.push_back(Eligible(component, nodes));
    if (eligible.back().empty()) return NoNodeFor(component, nodes);
    LimitTime(allocation, eligible.back());
    allocation.components.push_back(std::move(component));
  }
  RETURN_IF_ERROR(Spread(allocation.components, eligible));
  const size_t needed = TotalNodes(allocation.components);
  for (size_t i = 0; i < eligible.size(); ++i) {
    RETURN_IF_ERROR(Cap(allocation.components[i], eligible[i], needed, allocation.notices));
    LiftMemoryLimit(allocation.components[i], eligible[i]);
  }
  if (allocation.time_limit < spec.gang.time_limit) {
    allocation.notices.push_back(
        Format("The partition ends a job after {}. If this one runs for longer, it starts again as "
               "after a preemption.",
               FormatDuration(allocation.time_limit)));
  }
  return allocation;
}

}  // namespace shunter::executor
