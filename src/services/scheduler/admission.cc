#include "services/scheduler/admission.h"

#include <algorithm>

namespace shunter::scheduler {

Strings Capacity::Gpus() const {
  Strings all;
  for (const Host& host : hosts) all.insert(all.end(), host.gpus.begin(), host.gpus.end());
  return all;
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
