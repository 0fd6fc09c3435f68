#include "executor/ray/machine_list.h"

#include <algorithm>
#include <map>

namespace shunter::executor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RayMachine, node, name, group, address, cpus,
                                                memory_mib, gpus, gpu_model, alive, left, draining)

RayMachines MachinesIn(const Json& list) {
  RayMachines machines;
  for (const Json& item : list) {
    StatusOr<RayMachine> machine = ParseJsonAs<RayMachine>(DumpJson(item));
    if (machine.ok()) machines.push_back(*std::move(machine));
  }
  return machines;
}

Json MachinesAsJson(const RayMachines& machines) { return machines; }

RayMachines MergeMachines(const RayMachines& known, const RayMachines& nodes) {
  std::map<std::string, RayMachine> by_name;
  for (RayMachine machine : known) {
    const auto now = std::ranges::find(nodes, machine.node, &RayMachine::node);
    if (now != nodes.end() && now->left) continue;
    machine.alive = now != nodes.end() && now->alive;
    by_name[machine.name] = machine;
  }
  for (RayMachine node : nodes) {
    if (!node.alive) continue;
    // If it has come back before Ray has missed it, its earlier self stands until Ray does.
    const auto earlier = by_name.find(node.name);
    if (earlier != by_name.end() && earlier->second.alive) continue;
    node.draining = earlier != by_name.end() && earlier->second.draining;
    by_name[node.name] = node;
  }
  RayMachines merged;
  for (auto& [name, machine] : by_name) merged.push_back(std::move(machine));
  return merged;
}

}  // namespace shunter::executor
