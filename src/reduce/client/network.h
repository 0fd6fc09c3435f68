#pragma once

#include <string>
#include <vector>

#include "reduce/client/placement.h"
#include "reduce/client/plan.h"
#include "reduce/client/settings.h"

namespace shunter::reduce {

// What the workers together, or one reducer, can carry.
struct Capacity {
  // Of one machine's link, in bytes a second each way. 0 for a reducer that is lost.
  double bandwidth = 0;
  uint32_t lanes = 1;
  // The longest from any machine.
  Nanos round_trip = 0;
};

// The capacity of each subject: first the workers, then the reducers in order.
using Network = std::vector<Capacity>;
inline constexpr size_t kWorkers = 0;

inline size_t SubjectOf(size_t target, uint32_t machines) {
  return target < machines ? kWorkers : target - machines + 1;
}
inline size_t FirstTargetOf(size_t subject, uint32_t machines) {
  return subject == kWorkers ? 0 : machines + subject - 1;
}

Shares SharesOf(const Network& network, uint32_t machines);
inline double ShareOf(size_t subject, const Shares& shares) {
  return subject == kWorkers ? shares.workers : shares.reducers[subject - 1];
}
// What the subject's link carries for each byte that the subject sums.
inline double LoadOf(size_t subject, uint32_t machines) {
  return subject == kWorkers ? RingFactor(machines) : machines;
}

// A line for each subject: its bandwidth, lanes and share. On one machine `network` is empty.
std::string Describe(const Network& network, const Settings& settings, const Placement& placement);

// By more than a measurement's noise.
inline bool Differ(double a, double b) { return std::min(a, b) < kLikeBandwidth * std::max(a, b); }

// A sentence for each subject whose bandwidth differs, and its share with it.
Strings ChangesBetween(const Network& before, const Network& after, const Settings& settings,
                       uint32_t machines);

}  // namespace shunter::reduce
