#include "executor/ray/bundles.h"

#include <algorithm>

namespace shunter::executor {
namespace {

// A machine type says what Vertex would rent, and would leave most of a team's machine idle. So
// without a rule of the site's, a replica holds its GPUs, and half a gigabyte as on one machine.
Json HeldByReplica(const node::Resources& resources) {
  constexpr double kTokenCpus = 0.001;
  constexpr int64_t kUsualMib = 512;
  const bool has_cpus = resources.mapped && resources.cpus > 0;
  const bool has_memory = resources.mapped && resources.memory_mib > 0;
  Json held = {{"CPU", has_cpus ? static_cast<double>(resources.cpus) : kTokenCpus},
               {"memory", (has_memory ? resources.memory_mib : kUsualMib) * 1024 * 1024}};
  if (resources.gpus > 0) held["GPU"] = resources.gpus;
  return held;
}

bool MayRunOn(const node::Gang& gang, const node::Replica& replica, const RayMachine& machine) {
  // The queue has set the GPUs of its choice aside, before the machine began to drain.
  if (!replica.machine.empty()) return machine.alive && machine.name == replica.machine;
  return machine.TakesJobs() && machine.gpus >= replica.resources.gpus &&
         (gang.machine_group.empty() || machine.group == gang.machine_group);
}

}  // namespace

RayBundles PlanBundles(const node::Gang& gang, const RayMachines& machines) {
  // GPUs talk fastest within a machine, and replicas without any gain from more machines' CPUs.
  const bool has_gpus = std::ranges::any_of(
      gang.replicas, [](const node::Replica& replica) { return replica.resources.gpus > 0; });
  RayBundles bundles{.strategy = has_gpus ? "PACK" : "SPREAD"};
  for (const node::Replica& replica : gang.replicas) {
    Strings nodes;
    for (const RayMachine& machine : machines) {
      if (MayRunOn(gang, replica, machine)) nodes.push_back(machine.node);
    }
    if (nodes.empty()) {
      const int gpus = replica.resources.gpus;
      return {.lack = Format(
                  "The job waits for a machine{}{} that takes jobs. `shunter machines` lists them.",
                  gang.machine_group.empty() ? "" : " of the group " + gang.machine_group,
                  gpus == 0 ? "" : " with " + Counted(gpus, "GPU"))};
    }
    bundles.list.push_back({{"resources", HeldByReplica(replica.resources)}, {"nodes", nodes}});
  }
  return bundles;
}

}  // namespace shunter::executor
