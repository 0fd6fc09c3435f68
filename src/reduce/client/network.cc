#include "reduce/client/network.h"

#include <algorithm>

namespace shunter::reduce {
namespace {

std::string Megabits(double bandwidth) { return Format("{:.0f} Mbit/s", bandwidth * 8e-6); }

std::string ReducerNamed(size_t subject, const Settings& settings) {
  return "reducer " + settings.reducers[subject - 1].Text();
}

std::string Load(const Capacity& capacity, double share) {
  if (capacity.bandwidth == 0) return "lost";
  return Format("{}, {}, {:.1f}% of each tensor", Megabits(capacity.bandwidth),
                Counted(capacity.lanes, "lane"), 100 * share);
}

}  // namespace

Shares SharesOf(const Network& network, uint32_t machines) {
  std::vector<double> reducers;
  reducers.reserve(network.size());
  for (const Capacity& reducer : std::span(network).subspan(1))
    reducers.push_back(reducer.bandwidth);
  return BestShares(machines, network[kWorkers].bandwidth, reducers);
}

std::string Describe(const Network& network, const Settings& settings, const Placement& placement) {
  const bool alone = network.empty();
  const Shares shares = alone ? Shares() : SharesOf(network, placement.Machines());
  std::string workers = Counted(settings.size, "worker");
  if (placement.AnyShareAMachine()) workers += " on " + Counted(placement.Machines(), "machine");
  Strings lines = {
      Format("{}: {}", workers, alone ? "shared memory" : Load(network[kWorkers], shares.workers))};
  for (size_t subject = 1; subject <= settings.reducers.size(); ++subject) {
    lines.push_back(Format(
        "{}: {}", ReducerNamed(subject, settings),
        alone ? "not needed on one machine" : Load(network[subject], ShareOf(subject, shares))));
  }
  return Join(lines, "\n");
}

Strings ChangesBetween(const Network& before, const Network& after, const Settings& settings,
                       uint32_t machines) {
  const Shares shares_before = SharesOf(before, machines);
  const Shares shares_after = SharesOf(after, machines);
  Strings changes;
  for (size_t subject = 0; subject < before.size(); ++subject) {
    const double was = before[subject].bandwidth;
    const double is = after[subject].bandwidth;
    if (!Differ(was, is) ||
        !Differ(ShareOf(subject, shares_before), ShareOf(subject, shares_after)))
      continue;
    const std::string name = subject == kWorkers ? "the workers" : ReducerNamed(subject, settings);
    if (is == 0) {
      changes.push_back(Format("Lost {}. The group goes on without it.", name));
    } else if (was == 0) {
      changes.push_back(Format("The group uses {} again.", name));
    } else {
      changes.push_back(Format("The link of {} went from {} to {}, so the shares have changed.",
                               name, Megabits(was), Megabits(is)));
    }
  }
  return changes;
}

}  // namespace shunter::reduce
