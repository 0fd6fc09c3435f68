#include "reduce/client/survey.h"

#include <algorithm>
#include <cmath>

namespace shunter::reduce {
namespace {

// Long enough for a switch's burst allowance and the ranks' skew to be a few percent of it.
constexpr Nanos kProbeTime = 30 * kMillisecond;
constexpr uint64_t kFirstProbe = uint64_t{32} << 10U;
constexpr uint64_t kLargestProbe = uint64_t{16} << 20U;
// Noise only ever slows a probe, so the best of several is the truest.
constexpr int kProbes = 2;
constexpr int kSecondChances = 3;
// One connection, and one core, may be the limit from about here.
constexpr double kBusyLane = 500e6;
constexpr double kWorthwhileGain = 1.15;
// Past this, a direct lane to every rank costs more messages than its one hop saves.
constexpr uint32_t kMaxDirectRanks = 16;

// The workers together, or one reducer.
struct Subject {
  size_t first_target = 0;
  size_t targets = 1;
  // What its link carries for each byte of the tensor.
  double load = 1;
};

std::vector<Subject> SubjectsOf(const Settings& settings) {
  std::vector<Subject> subjects = {{.targets = settings.size, .load = RingFactor(settings.size)}};
  for (size_t i = 0; i < settings.reducers.size(); ++i) {
    subjects.push_back(
        {.first_target = settings.size + i, .load = static_cast<double>(settings.size)});
  }
  return subjects;
}

std::vector<Route> RoutesTo(const Subject& subject, uint32_t lanes, uint32_t weight, Mesh& mesh) {
  std::vector<Route> routes;
  for (size_t i = 0; i < subject.targets; ++i) {
    for (uint32_t lane = 0; lane < lanes; ++lane)
      routes.push_back({.link = mesh.LinkTo(subject.first_target + i, lane), .weight = weight});
  }
  return routes;
}

class Surveyor {
 public:
  explicit Surveyor(Mesh& mesh) : mesh_(mesh) {}

  Capacity Measure(const Subject& subject) {
    Capacity capacity{.bandwidth = Bandwidth(subject, 1)};
    const auto offered =
        static_cast<uint32_t>(Agree(mesh_.LanesOf(subject.first_target), Operator::kMin));
    while (capacity.lanes < offered && capacity.bandwidth > kBusyLane * capacity.lanes) {
      const uint32_t lanes = std::min(offered, 2 * capacity.lanes);
      const double bandwidth = Bandwidth(subject, lanes);
      if (bandwidth < kWorthwhileGain * capacity.bandwidth) break;
      capacity = {.bandwidth = bandwidth, .lanes = lanes};
    }
    return capacity;
  }

  double Bandwidth(const Subject& subject, uint32_t lanes) {
    plan_ = {.routes = RoutesTo(subject, lanes, 1, mesh_)};
    // The clock starts once every rank has its links.
    Agree(0, Operator::kMax);
    uint64_t bytes = kFirstProbe;
    double best = 0;
    for (int probes = 0; probes < kProbes;) {
      const Nanos time = Time(bytes);
      if (time < kProbeTime && bytes < kLargestProbe) {
        const uint64_t enough = bytes * (kProbeTime + kProbeTime / 4) / time;
        bytes = Padded(std::min({enough, 8 * bytes, kLargestProbe}));
        probes = 0;
        best = 0;
        continue;
      }
      best = std::max(best, static_cast<double>(bytes) * kSecond / static_cast<double>(time));
      ++probes;
    }
    return best * subject.load;
  }

 private:
  Nanos Time(uint64_t bytes) {
    if (zeros_.size() * sizeof(float) < bytes) zeros_.resize(bytes / sizeof(float));
    const Nanos start = SteadyNanos();
    mesh_
        .Start(plan_,
               {.input = zeros_.data(), .output = zeros_.data(), .count = bytes / sizeof(float)},
               Type::kFloat32)
        ->Wait();
    return Agree(std::max<Nanos>(SteadyNanos() - start, 1), Operator::kMax);
  }

  int64_t Agree(int64_t value, Operator op) {
    mesh_
        .Start(plan_,
               {.input = &value, .output = &value, .count = 1, .type = Type::kInt64, .op = op},
               Type::kInt64)
        ->Wait();
    return value;
  }

  Mesh& mesh_;
  Plan plan_;
  std::vector<float> zeros_;
};

Shares SharesOf(const Network& network, uint32_t ranks) {
  std::vector<double> reducers;
  reducers.reserve(network.reducers.size());
  for (const Capacity& reducer : network.reducers) reducers.push_back(reducer.bandwidth);
  return BestShares(ranks, network.workers.bandwidth, reducers);
}

uint64_t BytesIn(Nanos time, double bandwidth, uint64_t least, uint64_t most) {
  return std::clamp(static_cast<uint64_t>(bandwidth * static_cast<double>(time) / kSecond), least,
                    most);
}

}  // namespace

Network Survey(Mesh& mesh) {
  const std::vector<Subject> subjects = SubjectsOf(mesh.Setup());
  Surveyor surveyor(mesh);
  std::vector<Capacity> capacities;
  std::vector<double> bandwidths;
  for (const Subject& subject : subjects) {
    capacities.push_back(surveyor.Measure(subject));
    bandwidths.push_back(capacities.back().bandwidth);
  }
  // The plan lasts as long as the group, so a moment's noise must not pass for a slow machine.
  for (int chance = 0; chance < kSecondChances; ++chance) {
    const double like_the_best = kLikeBandwidth * std::ranges::max(bandwidths);
    for (size_t i = 0; i < subjects.size(); ++i) {
      if (bandwidths[i] >= like_the_best) continue;
      bandwidths[i] = std::max(bandwidths[i], surveyor.Bandwidth(subjects[i], capacities[i].lanes));
    }
  }
  // Where workers are short of processor, summing slows them more than their links do. Each has at
  // least what it sent to the fastest reducer.
  bandwidths.front() =
      std::max(bandwidths.front(), std::ranges::max(bandwidths) / mesh.Setup().size);
  bandwidths = Levelled(std::move(bandwidths));
  for (size_t i = 0; i < subjects.size(); ++i) capacities[i].bandwidth = bandwidths[i];
  return {.workers = capacities.front(), .reducers = {capacities.begin() + 1, capacities.end()}};
}

Plan PlanFor(const Network& network, Mesh& mesh) {
  constexpr double kWholeWeight = 1U << 30U;
  const uint32_t ranks = mesh.Setup().size;
  const std::vector<Subject> subjects = SubjectsOf(mesh.Setup());
  const Shares shares = SharesOf(network, ranks);
  const double bandwidth = network.workers.bandwidth;
  // A message costs some 20 microseconds whatever its size, and a hop some 50.
  Plan plan{.least_shard = BytesIn(20 * kMicrosecond, bandwidth, 1U << 10U, 64U << 10U)};
  for (size_t i = 0; i < subjects.size(); ++i) {
    const uint32_t lanes = i == 0 ? network.workers.lanes : network.reducers[i - 1].lanes;
    const double share = (i == 0 ? shares.workers / ranks : shares.reducers[i - 1]) / lanes;
    const auto weight = static_cast<uint32_t>(std::lround(share * kWholeWeight));
    if (weight == 0) continue;
    for (const Route& route : RoutesTo(subjects[i], lanes, weight, mesh)) {
      mesh.Expect(route.link, share * shares.rate);
      plan.routes.push_back(route);
    }
  }
  if (ranks <= kMaxDirectRanks) {
    mesh.ConnectDirectLanes();
    plan.direct_limit =
        BytesIn(50 * kMicrosecond, bandwidth, 16U << 10U, 256U << 10U) / (ranks - 1);
  }
  return plan;
}

std::string Describe(const Network& network, const Settings& settings) {
  const Shares shares = SharesOf(network, settings.size);
  const auto line = [](std::string_view name, const Capacity& capacity, double share) {
    return Format("{}: {:.0f} Mbit/s, {}, {:.1f}% of each tensor", name, capacity.bandwidth * 8e-6,
                  Counted(capacity.lanes, "lane"), 100 * share);
  };
  Strings lines = {line(Counted(settings.size, "worker"), network.workers, shares.workers)};
  for (size_t i = 0; i < network.reducers.size(); ++i) {
    lines.push_back(
        line("reducer " + settings.reducers[i].Text(), network.reducers[i], shares.reducers[i]));
  }
  return Join(lines, "\n");
}

}  // namespace shunter::reduce
