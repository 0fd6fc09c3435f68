#include "api/spec/machine_table.h"

#include <algorithm>

namespace shunter::spec {
namespace {

using Machines = std::vector<Machine>;

// 2 Gbit/s for each CPU, between a floor and a ceiling that differ by family.
int GbpsByCpus(std::string_view family, int cpus) {
  if (family.starts_with("e2")) return std::min(2 * cpus, 16);
  if (family.starts_with("n4") && cpus >= 64) return cpus == 64 ? 45 : 50;
  return std::clamp(2 * cpus, 10, 32);
}

void AddSizes(Machines& machines, std::string_view family, std::initializer_list<int> sizes) {
  for (const int cpus : sizes) {
    machines.push_back(
        {.name = Format("{}-{}", family, cpus), .cpus = cpus, .gbps = GbpsByCpus(family, cpus)});
  }
}

// The more CPUs an n1 has, the more GPUs it must take.
void AttachGpusToN1(Machine& machine) {
  std::vector<int> small_gpus = {1, 2, 4};
  std::vector<int> v100 = {1, 2, 4, 8};
  if (machine.cpus >= 64) {
    small_gpus = {4};
    v100 = {8};
  } else if (machine.cpus == 32) {
    small_gpus = {2, 4};
    v100 = {4, 8};
  } else if (machine.cpus == 16) {
    v100 = {2, 4, 8};
  }
  machine.accelerators = {{vertex::NVIDIA_TESLA_P4, small_gpus},
                          {vertex::NVIDIA_TESLA_T4, small_gpus},
                          {vertex::NVIDIA_TESLA_V100, v100}};
  if (machine.cpus < 64 || machine.name == "n1-highcpu-64") {
    machine.accelerators[vertex::NVIDIA_TESLA_P100] = small_gpus;
  }
}

void AddGeneralMachines(Machines& machines) {
  const size_t first_n1 = machines.size();
  AddSizes(machines, "n1-standard", {4, 8, 16, 32, 64, 96});
  AddSizes(machines, "n1-highmem", {2, 4, 8, 16, 32, 64, 96});
  AddSizes(machines, "n1-highcpu", {16, 32, 64, 96});
  for (size_t i = first_n1; i < machines.size(); ++i) AttachGpusToN1(machines[i]);

  AddSizes(machines, "n2-standard", {4, 8, 16, 32, 48, 64, 80});
  AddSizes(machines, "n2-highmem", {2, 4, 8, 16, 32, 48, 64, 80});
  AddSizes(machines, "n2-highcpu", {16, 32, 48, 64, 80});
  AddSizes(machines, "e2-standard", {4, 8, 16, 32});
  AddSizes(machines, "e2-highmem", {2, 4, 8, 16});
  AddSizes(machines, "e2-highcpu", {16, 32});
  for (const char* family : {"n4-standard", "n4-highmem", "n4-highcpu"}) {
    AddSizes(machines, family, {2, 4, 8, 16, 32, 48, 64, 80});
  }
  AddSizes(machines, "c2-standard", {4, 8, 16, 30, 60});
  AddSizes(machines, "m1-ultramem", {40, 80, 160});
  AddSizes(machines, "m1-megamem", {96});
}

// Where a machine has a second network for its GPUs alone, the bandwidth is that of its ordinary
// one.
void AddGpuMachines(Machines& machines) {
  const auto add = [&](std::string name, vertex::AcceleratorType type, int count, int gbps) {
    machines.push_back({.name = std::move(name),
                        .gbps = gbps,
                        .accelerators = {{type, {count}}},
                        .needs_accelerator = true});
  };
  for (const auto& [count, a2_gbps] : std::map<int, int>{{1, 24}, {2, 32}, {4, 50}, {8, 100}}) {
    add(Format("a2-highgpu-{}g", count), vertex::NVIDIA_TESLA_A100, count, a2_gbps);
    add(Format("a2-ultragpu-{}g", count), vertex::NVIDIA_A100_80GB, count, a2_gbps);
    add(Format("a3-highgpu-{}g", count), vertex::NVIDIA_H100_80GB, count, 25 * count);
    add(Format("g4-standard-{}", 48 * count), vertex::NVIDIA_RTX_PRO_6000, count, 50 * count);
  }
  add("a2-megagpu-16g", vertex::NVIDIA_TESLA_A100, 16, 100);
  add("a3-megagpu-8g", vertex::NVIDIA_H100_MEGA_80GB, 8, 200);
  add("a3-ultragpu-8g", vertex::NVIDIA_H200_141GB, 8, 400);
  add("a4-highgpu-8g", vertex::NVIDIA_B200, 8, 400);
  add("a4x-highgpu-4g", vertex::NVIDIA_GB200, 4, 400);
  for (const auto& [cpus, gbps] :
       std::map<int, int>{{4, 10}, {8, 16}, {12, 16}, {16, 32}, {32, 32}}) {
    add(Format("g2-standard-{}", cpus), vertex::NVIDIA_L4, 1, gbps);
  }
  for (const auto& [count, gbps] : std::map<int, int>{{2, 32}, {4, 50}, {8, 100}})
    add(Format("g2-standard-{}", 12 * count), vertex::NVIDIA_L4, count, gbps);
}

void AddTpuMachines(Machines& machines) {
  constexpr int kLargestPod = 2048;
  std::vector<int> cores = {8};
  for (int count = 32; count <= kLargestPod; count += 32) cores.push_back(count);
  machines.push_back({.name = "cloud-tpu",
                      .accelerators = {{vertex::TPU_V2, cores}, {vertex::TPU_V3, cores}},
                      .needs_accelerator = true});
  for (const char* family : {"ct5lp-hightpu", "ct6e-standard"}) {
    machines.push_back({.name = Format("{}-1t", family), .topologies = {"1x1"}});
    machines.push_back({.name = Format("{}-4t", family),
                        .topologies = {"2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16"}});
    machines.push_back({.name = Format("{}-8t", family), .topologies = {"2x4"}});
  }
  machines.push_back({.name = "tpu7x-standard-4t",
                      .topologies = {"2x2x1", "2x2x2", "2x2x4", "2x4x4", "4x4x4", "4x4x8", "4x8x8",
                                     "8x8x8", "8x8x16"}});
}

}  // namespace

bool Machine::Takes(vertex::AcceleratorType type, int count) const {
  const auto found = accelerators.find(type);
  return found != accelerators.end() && std::ranges::count(found->second, count) > 0;
}

int Machine::GbpsWith(const vertex::MachineSpec& spec) const {
  const bool t4 = spec.accelerator_type() == vertex::NVIDIA_TESLA_T4;
  const bool v100 = spec.accelerator_type() == vertex::NVIDIA_TESLA_V100;
  const int half_of_the_most = t4 ? 2 : 4;
  if ((!t4 && !v100) || spec.accelerator_count() < half_of_the_most) return gbps;
  const int ceiling = spec.accelerator_count() > half_of_the_most ? 100 : 50;
  return std::max(gbps, std::min(2 * cpus, ceiling));
}

MachineTable::MachineTable(const Config& config) {
  // The user's come first, so that one of them can correct one of ours.
  for (const Config::Machine& added : config.machines()) {
    Machine& machine =
        machines_.emplace_back(Machine{.name = added.name(),
                                       .gbps = std::max(added.gbps(), 0),
                                       .needs_accelerator = added.needs_accelerator()});
    for (const auto& accelerator : added.accelerators()) {
      machine.accelerators[accelerator.type()] = {accelerator.counts().begin(),
                                                  accelerator.counts().end()};
    }
  }
  AddGeneralMachines(machines_);
  AddGpuMachines(machines_);
  AddTpuMachines(machines_);
}

const Machine* MachineTable::Find(std::string_view name) const {
  const auto found = std::ranges::find(machines_, name, &Machine::name);
  return found == machines_.end() ? nullptr : &*found;
}

Strings MachineTable::Names() const {
  Strings names;
  for (const Machine& machine : machines_) names.push_back(machine.name);
  return names;
}

const Machine* MachineTable::Suggest(vertex::AcceleratorType type, int count, int cpus) const {
  const Machine* best = nullptr;
  for (const Machine& machine : machines_) {
    if (!machine.Takes(type, count)) continue;
    if (best == nullptr || std::abs(machine.cpus - cpus) < std::abs(best->cpus - cpus))
      best = &machine;
  }
  return best;
}

}  // namespace shunter::spec
