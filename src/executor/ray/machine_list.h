#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"

namespace shunter::executor {

// A machine of a Ray cluster. Stored as JSON: only add fields.
struct RayMachine {
  // Ray's id for it, which is new each time that it joins.
  std::string node;
  std::string name;
  std::string group;
  std::string address;
  int cpus = 0;
  int64_t memory_mib = 0;
  int gpus = 0;
  std::string gpu_model;
  bool alive = false;
  // It is not alive because it was told to end.
  bool left = false;
  bool draining = false;

  bool TakesJobs() const { return alive && !draining; }
  bool operator==(const RayMachine&) const = default;
};

using RayMachines = std::vector<RayMachine>;

RayMachines MachinesIn(const Json& list);
Json MachinesAsJson(const RayMachines& machines);

// One for each name, in their order. `nodes` is all that Ray knows, the dead included. A machine of
// `known` that is not among the living is lost, unless it has left.
RayMachines MergeMachines(const RayMachines& known, const RayMachines& nodes);

}  // namespace shunter::executor
