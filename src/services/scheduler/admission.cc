#include "services/scheduler/admission.h"

#include <algorithm>

namespace shunter::scheduler {

std::vector<Grant> Admit(const Capacity& capacity, std::span<const Grant> held,
                         std::span<const Demand> queue) {
  Capacity free = capacity;
  for (const Grant& grant : held) {
    free.replicas -= grant.replicas;
    for (const std::string& gpu : grant.gpus) std::erase(free.gpus, gpu);
  }
  std::vector<Grant> grants;
  for (const Demand& demand : queue) {
    const Strings& suitable = demand.among.empty() ? capacity.gpus : demand.among;
    const size_t count = std::min<size_t>(demand.gpus, suitable.size());
    Strings gpus;
    for (const std::string& gpu : free.gpus) {
      if (gpus.size() < count && std::ranges::count(suitable, gpu) > 0) gpus.push_back(gpu);
    }
    if (std::min(demand.replicas, capacity.replicas) > free.replicas || gpus.size() < count) break;
    free.replicas -= demand.replicas;
    for (const std::string& gpu : gpus) std::erase(free.gpus, gpu);
    grants.push_back({.replicas = demand.replicas, .gpus = std::move(gpus)});
  }
  return grants;
}

std::vector<Strings> DealGpus(const Strings& gpus, std::span<const int> wanted) {
  std::vector<Strings> dealt(wanted.size());
  if (gpus.empty() || wanted.empty()) return dealt;

  // Counts go round like cards; the GPUs themselves go in runs, as neighbours share faster links.
  std::vector<int> counts(wanted.size());
  auto left = std::ssize(gpus);
  for (int round = 0; round < std::ranges::max(wanted); ++round) {
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] <= round || (round > 0 && left <= 0)) continue;
      ++counts[i];
      --left;
    }
  }
  size_t next = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    for (int n = 0; n < counts[i]; ++n) dealt[i].push_back(gpus[next++ % gpus.size()]);
  }
  return dealt;
}

}  // namespace shunter::scheduler
