#include "reduce/client/survey.h"

#include <algorithm>
#include <cmath>

#include "reduce/error.h"

namespace shunter::reduce {
namespace {

// Long enough for a switch's burst allowance and the ranks' skew to be a few percent of it.
constexpr Nanos kProbeTime = 30 * kMillisecond;
constexpr int kRoundTripsInProbe = 5;
constexpr uint64_t kFirstProbe = uint64_t{32} << 10U;
constexpr uint64_t kLargestProbe = uint64_t{16} << 20U;
constexpr int kSecondChances = 3;
// One connection, and one core, may be the limit from about here.
constexpr double kBusyLane = 500e6;
constexpr double kWorthwhileGain = 1.15;

double HighestBandwidth(const Network& network) {
  return std::ranges::max(network, {}, &Capacity::bandwidth).bandwidth;
}

}  // namespace

uint64_t BytesIn(Nanos time, double bandwidth, uint64_t least, uint64_t most) {
  return std::clamp(static_cast<uint64_t>(bandwidth * static_cast<double>(time) / kSecond), least,
                    most);
}

template <typename Function>
bool Surveyor::UnlessLost(Capacity& capacity, const Function& function) {
  try {
    function();
    return true;
  } catch (const LostReducer&) {
    capacity.bandwidth = 0;
    router_.CloseLinks();
    return false;
  }
}

void Surveyor::Measure(const std::set<size_t>& subjects, Network& network) {
  for (const size_t subject : subjects)
    UnlessLost(network[subject], [&] { MeasureWithLanes(subject, network[subject]); });
  // A plan lasts long, so a moment's noise must not pass for a slow machine.
  for (int chance = 0; chance < kSecondChances; ++chance) {
    const double like_the_best = kLikeBandwidth * HighestBandwidth(network);
    for (const size_t subject : subjects) {
      Capacity& capacity = network[subject];
      if (capacity.bandwidth == 0 || capacity.bandwidth >= like_the_best) continue;
      UnlessLost(capacity, [&] {
        capacity.bandwidth =
            std::max(capacity.bandwidth, Bandwidth(subject, capacity.lanes, capacity));
      });
    }
  }
  // Where workers are short of processor, summing slows them more than their links do. Each has at
  // least what it sent to the fastest reducer.
  network[kWorkers].bandwidth =
      std::max(network[kWorkers].bandwidth, HighestBandwidth(network) / machines_);
  std::vector<double> bandwidths(network.size());
  std::ranges::transform(network, bandwidths.begin(), &Capacity::bandwidth);
  bandwidths = Levelled(std::move(bandwidths));
  for (size_t i = 0; i < network.size(); ++i) network[i].bandwidth = bandwidths[i];
  zeros_ = std::vector<std::byte>();
}

void Surveyor::MeasureWithLanes(size_t subject, Capacity& capacity) {
  capacity.lanes = 1;
  capacity.bandwidth = Bandwidth(subject, 1, capacity);
  const int64_t offered =
      -agreement_.Largest(-int64_t{mesh_.LanesOf(FirstTargetOf(subject, machines_))});
  while (std::cmp_less(capacity.lanes, offered) &&
         capacity.bandwidth > kBusyLane * capacity.lanes) {
    const uint32_t lanes = std::min(static_cast<uint32_t>(offered), 2 * capacity.lanes);
    const double bandwidth = Bandwidth(subject, lanes, capacity);
    if (bandwidth < kWorthwhileGain * capacity.bandwidth) break;
    capacity.bandwidth = bandwidth;
    capacity.lanes = lanes;
  }
}

// Noise only ever slows a probe, and so does a window that is still growing. So it goes on until
// one is little better than the best before it.
double Surveyor::Bandwidth(size_t subject, uint32_t lanes, Capacity& capacity) {
  const Plan plan{.routes = Open(subject, lanes, capacity)};
  const Nanos long_enough = kProbeTime + kRoundTripsInProbe * capacity.round_trip;
  uint64_t bytes = kFirstProbe;
  double best = 0;
  for (bool rising = true; rising;) {
    const Nanos time = Time(plan, subject, bytes);
    if (time < long_enough && bytes < kLargestProbe) {
      const uint64_t enough = bytes * (long_enough + long_enough / 4) / time;
      bytes = Padded(std::min({enough, 8 * bytes, kLargestProbe}));
      best = 0;
      continue;
    }
    const double rate = static_cast<double>(bytes) * kSecond /
                        static_cast<double>(std::max(time - capacity.round_trip, time / 2));
    rising = rate > kWorthwhileGain * best;
    best = std::max(best, rate);
  }
  return best * LoadOf(subject, machines_);
}

std::vector<Route> Surveyor::Open(size_t subject, uint32_t lanes, Capacity& capacity) {
  const size_t first = FirstTargetOf(subject, machines_);
  std::vector<Route> routes;
  Nanos round_trip = 0;
  try {
    for (size_t target = first; target < FirstTargetOf(subject + 1, machines_); ++target) {
      for (uint32_t lane = 0; lane < lanes; ++lane) {
        routes.push_back({.link = router_.LinkTo(target, lane)});
        round_trip = std::max(round_trip, router_.RoundTripOf(routes.back().link));
      }
    }
  } catch (const Error&) {
    if (subject == kWorkers) throw;
    round_trip = kNever;
  }
  capacity.round_trip = Longest(round_trip);
  return routes;
}

Nanos Surveyor::Time(const Plan& plan, size_t subject, uint64_t bytes) {
  zeros_.resize(std::max(zeros_.size(), bytes));
  const Nanos start = SteadyNanos();
  const bool summed = Await(*router_.Probe(plan, std::span(zeros_).first(bytes)), subject);
  return Longest(summed ? std::max<Nanos>(SteadyNanos() - start, 1) : kNever);
}

// False if a reducer fails it.
bool Surveyor::Await(const Request& probe, size_t subject) const {
  constexpr Nanos kTurn = 20 * kMillisecond;
  if (subject == kWorkers) return probe.Wait();
  uint64_t bytes_moved = 0;
  for (Nanos still = 0; !probe.Wait(kTurn); still += kTurn) {
    const uint64_t before = std::exchange(bytes_moved, 0);
    for (const Router::Reading& link : router_.Read()) {
      if (link.position && link.broken) return false;
      bytes_moved += link.bytes_moved;
    }
    if (bytes_moved != before) still = 0;
    if (still >= mesh_.Setup().ReducerSilence()) return false;
  }
  return true;
}

// A leader passes kNever if the reducer has failed it.
Nanos Surveyor::Longest(Nanos time) {
  const Nanos longest = agreement_.Largest(time);
  if (longest == kNever) throw LostReducer();
  return longest;
}

Plan Surveyor::PlanFor(Network& network) {
  constexpr double kWholeWeight = 1U << 30U;
  const Shares shares = SharesOf(network, machines_);
  // A message costs some 20 microseconds whatever its size.
  Plan plan{.least_shard =
                BytesIn(20 * kMicrosecond, network[kWorkers].bandwidth, 1U << 10U, 64U << 10U)};
  for (size_t subject = 0; subject < network.size(); ++subject) {
    Capacity& capacity = network[subject];
    const double share =
        ShareOf(subject, shares) / (subject == kWorkers ? machines_ : 1) / capacity.lanes;
    const auto weight = static_cast<uint32_t>(std::lround(share * kWholeWeight));
    if (weight == 0) continue;
    std::vector<Route> routes;
    if (!UnlessLost(capacity, [&] { routes = Open(subject, capacity.lanes, capacity); }))
      return PlanFor(network);
    for (const Route& route : routes) {
      router_.Expect(route.link, share * shares.rate, capacity.round_trip);
      plan.routes.push_back({.link = route.link, .weight = weight});
    }
  }
  return plan;
}

}  // namespace shunter::reduce
