#include "api/spec/check_machine.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/accelerator_presets.h"

namespace shunter::spec {
namespace {

using vertex::AcceleratorType_Name;

std::string CountsText(const std::vector<int>& counts) {
  constexpr size_t kMaxListed = 5;
  Strings words;
  for (const int count : counts) words.push_back(std::to_string(count));
  if (words.size() <= kMaxListed) return JoinAlternatives(words);
  return Format("{}, {}, {} ... {}", words[0], words[1], words[2], words.back());
}

std::string Offer(const Machine& machine) {
  Strings offers;
  for (const auto& [type, counts] : machine.accelerators) {
    offers.push_back(Format("{} ({})", AcceleratorType_Name(type), CountsText(counts)));
  }
  return offers.empty() ? "no accelerator" : JoinAlternatives(offers);
}

std::string AnotherMachine(const vertex::MachineSpec& wanted, const Machine& machine,
                           const MachineTable& table) {
  const vertex::AcceleratorType type = wanted.accelerator_type();
  for (const int count : {wanted.accelerator_count(), 1, 2, 4, 8}) {
    if (const Machine* other = table.Suggest(type, count, machine.cpus)) {
      return Format("A valid pair is machineType {} with {} {}.", other->name, count,
                    AcceleratorType_Name(type));
    }
  }
  return Format("No machine offers {} now; a valid pair is n1-standard-8 with 1 NVIDIA_TESLA_T4.",
                AcceleratorType_Name(type));
}

void CheckAccelerator(const vertex::MachineSpec& wanted, const Machine& machine,
                      const MachineTable& table, const Site& site) {
  const vertex::AcceleratorType type = wanted.accelerator_type();
  if (type == vertex::ACCELERATOR_TYPE_UNSPECIFIED) {
    if (!machine.needs_accelerator) return;
    return site.Field("acceleratorType")
        .Error("is missing, and {} must have its accelerator: {}.", machine.name, Offer(machine));
  }
  if (machine.Takes(type, wanted.accelerator_count())) return;
  if (const auto counts = machine.accelerators.find(type); counts != machine.accelerators.end()) {
    const bool elsewhere = table.Suggest(type, wanted.accelerator_count(), 0) != nullptr;
    return site.Field("acceleratorCount")
        .Error("is {}, but {} takes {} of {}.{}", wanted.accelerator_count(), machine.name,
               CountsText(counts->second), AcceleratorType_Name(type),
               elsewhere ? " " + AnotherMachine(wanted, machine, table) : "");
  }
  site.Field("acceleratorType")
      .Error("{} is not supported for machine type {}, which takes {}. {}",
             AcceleratorType_Name(type), machine.name, Offer(machine),
             AnotherMachine(wanted, machine, table));
}

// Says whether the two fields agree.
bool CheckPairing(const vertex::MachineSpec& wanted, const Site& site) {
  const bool typed = wanted.accelerator_type() != vertex::ACCELERATOR_TYPE_UNSPECIFIED;
  if (typed && wanted.accelerator_count() < 1) {
    site.Field("acceleratorCount")
        .Error("must be 1 or more, since acceleratorType is {}.",
               AcceleratorType_Name(wanted.accelerator_type()));
    return false;
  }
  if (!typed && wanted.accelerator_count() != 0) {
    site.Field("acceleratorType")
        .Error("is missing, though acceleratorCount is {}. Give both or neither.",
               wanted.accelerator_count());
    return false;
  }
  return true;
}

}  // namespace

void CheckMachine(const vertex::WorkerPoolSpec& pool, const MachineTable& table, const Site& site) {
  const vertex::MachineSpec& machine = pool.machine_spec();
  const bool paired = !HasOwnGpus(pool) && CheckPairing(machine, site);
  const std::string& name = machine.machine_type();
  if (name.empty()) {
    return site.Field("machineType").Error("is missing. Give one, such as n1-standard-4.");
  }
  const Machine* known = table.Find(name);
  if (known == nullptr) {
    return site.Field("machineType")
        .Warn(
            "{} is not a machine type that shunter knows, so Vertex may refuse it.{} If it is "
            "right, add it to `machines` in the configuration.",
            Quoted(name), resource::DidYouMean(name, table.Names()));
  }
  // Machines that are chosen by topology imply their TPU, and a newer SDK may know newer GPUs.
  const bool implied = WantsTpu(machine) && known->accelerators.empty() &&
                       (name.starts_with("ct") || name.starts_with("tpu"));
  if (paired && !implied && vertex::AcceleratorType_IsValid(machine.accelerator_type())) {
    CheckAccelerator(machine, *known, table, site);
  }
  if (!known->topologies.empty() &&
      std::ranges::count(known->topologies, machine.tpu_topology()) == 0) {
    site.Field("tpuTopology")
        .Error("must be {} for {}.", JoinAlternatives(known->topologies), name);
  }
}

}  // namespace shunter::spec
