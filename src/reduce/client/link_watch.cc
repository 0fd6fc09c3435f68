#include "reduce/client/link_watch.h"

#include <algorithm>

namespace shunter::reduce {
namespace {

constexpr Nanos kSampleTime = 400 * kMillisecond;
// So that TCP's slow start is a small part of a sample.
constexpr int kRoundTripsInSample = 40;
constexpr double kSlow = 0.75;

}  // namespace

std::set<size_t> LinkWatch::Lost(std::span<const Router::Reading> links, uint64_t started,
                                 Nanos elapsed) {
  std::set<size_t> lost;
  for (size_t i = 0; i < links.size(); ++i) {
    const Router::Reading& link = links[i];
    Seen& seen = seen_[i];
    const bool moved = std::exchange(seen.bytes_moved, link.bytes_moved) != link.bytes_moved;
    seen.still = moved || link.position.value_or(started) >= started ? 0 : seen.still + elapsed;
    const size_t subject = SubjectOf(link.target, machines_);
    if (subject != kWorkers && (link.broken || seen.still >= silence_)) lost.insert(subject);
  }
  return lost;
}

RateChanges LinkWatch::Changes(std::span<const Router::Reading> links) {
  RateChanges changes;
  for (size_t i = 0; i < links.size(); ++i) {
    const Router::Reading& link = links[i];
    Seen& seen = seen_[i];
    const Nanos time = link.flow_time - seen.flow_time;
    if (time < std::max(kSampleTime, kRoundTripsInSample * link.round_trip) ||
        link.planned_rate == 0 || link.target == own_machine_)
      continue;
    const double reached = static_cast<double>(link.flow_bytes - seen.flow_bytes) * kSecond /
                           static_cast<double>(time) / link.planned_rate;
    seen.flow_time = link.flow_time;
    seen.flow_bytes = link.flow_bytes;
    const size_t subject = SubjectOf(link.target, machines_);
    double& usual = usual_[subject];
    const bool is_slow = reached < kSlow * std::min(usual, 1.0);
    const bool is_fast = kSlow * reached > std::max(usual, 1.0);
    const int trend = int{is_fast} - int{is_slow};
    if (std::exchange(seen.trend, trend) == trend && trend != 0) {
      (is_slow ? changes.slower : changes.faster).insert(subject);
      usual = reached;
    }
    usual = std::max(usual, std::min(reached, 1.0));
  }
  return changes;
}

void LinkWatch::Restart(std::span<const Router::Reading> links, bool other_rates) {
  seen_.clear();
  for (const Router::Reading& link : links)
    seen_.push_back({.flow_time = link.flow_time, .flow_bytes = link.flow_bytes});
  if (other_rates) std::ranges::fill(usual_, 1);
}

}  // namespace shunter::reduce
