// Replays simulated weeks of a team's jobs through the queue's policy and through a first-come
// queue, and times a pass. bench/queueing.py runs it, and docs/performance.md gives the method.
//
//   shunter-queue-week week SEED HOSTS GPUS_EACH PERCENT_WITH_TIMEOUT PERCENT_SPOT
//   shunter-queue-week pass SEED HOSTS GPUS_EACH WAITING_JOBS

#include <cmath>
#include <ctime>
#include <iostream>
#include <numbers>
#include <numeric>
#include <random>

#include "base/json.h"
#include "services/scheduler/testing.h"

namespace shunter::scheduler {
namespace {

constexpr Nanos kWeek = 7 * kDay;
// The GPU time that the team asks for in the week, as a part of all there is.
constexpr double kOfferedLoad = 0.9;

struct Team {
  int hosts = 0;
  int gpus_each = 0;
  double with_timeout = 0;
  double spot = 0;

  Capacity Machines() const { return CapacityOf(std::vector<int>(hosts, gpus_each)); }
};

// The standard distributions differ between libraries, and a seed must mean one week everywhere.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  double Between(double low, double high) {
    return low + ((high - low) * std::ldexp(static_cast<double>(engine_() >> 11U), -53));
  }
  bool Chance(double part) { return Between(0, 1) < part; }
  double LogNormal(double median, double sigma) {
    const double radius = std::sqrt(-2 * std::log(1 - Between(0, 1)));
    return median * std::exp(sigma * radius * std::cos(Between(0, 2 * std::numbers::pi)));
  }
  int Weighted(const std::vector<double>& weights) {
    double left = Between(0, std::accumulate(weights.begin(), weights.end(), 0.0));
    int index = 0;
    while (index + 1 < std::ssize(weights) && (left -= weights[index]) >= 0) ++index;
    return index;
  }

 private:
  std::mt19937_64 engine_;
};

// Five times as many come in the working hours of weekdays.
Nanos DrawArrival(Dice& dice) {
  while (true) {
    const auto time = static_cast<Nanos>(dice.Between(0, kWeek));
    const Nanos hour = time % kDay / kHour;
    if ((time < 5 * kDay && hour >= 9 && hour < 19) || dice.Chance(0.2)) return time;
  }
}

// One job, or a sweep of alike ones.
std::vector<SimulatedJob> DrawSubmission(Dice& dice, const Team& team) {
  const bool is_sweep = dice.Chance(0.05);
  const int drawn = is_sweep ? 1 : 1 << dice.Weighted({55, 20, 15, 8, 2});
  const int gpus = std::min(drawn, team.hosts * team.gpus_each);
  const int each = std::min(gpus, team.gpus_each);
  const int member = dice.Weighted({1, 1 / 2.0, 1 / 3.0, 1 / 4.0, 1 / 5.0, 1 / 6.0});
  const double planned = std::clamp<double>(dice.LogNormal(40.0 * kMinute, 1.5), kMinute, 2 * kDay);
  SimulatedJob job{.request = {.demand = GpusEach(each, gpus / each),
                               .member = std::to_string(member),
                               .priority = dice.Chance(0.1) ? 1 : 0,
                               .is_spot = dice.Chance(team.spot)},
                   .arrival = DrawArrival(dice)};
  // People guess high, in whole hours.
  const double guess = std::ceil(planned * dice.Between(1.2, 4) / kHour);
  if (dice.Chance(team.with_timeout))
    job.request.length = (static_cast<Nanos>(guess) * kHour) + Simulation::kTimeToStop;
  std::vector<SimulatedJob> jobs(is_sweep ? static_cast<size_t>(dice.Between(8, 33)) : 1, job);
  for (SimulatedJob& one : jobs) {
    const double work = planned * dice.Between(0.7, 1);
    const double failure = dice.Between(10 * kSecond, 5 * kMinute);
    one.work = static_cast<Nanos>(dice.Chance(0.2) ? std::min(work, failure) : work);
  }
  return jobs;
}

std::vector<SimulatedJob> DrawWeek(uint64_t seed, const Team& team) {
  Dice dice(seed);
  std::vector<SimulatedJob> jobs;
  for (double left = kOfferedLoad * kWeek * team.hosts * team.gpus_each; left > 0;) {
    for (const SimulatedJob& job : DrawSubmission(dice, team)) {
      left -= static_cast<double>(job.work) * job.request.demand.gpus;
      jobs.push_back(job);
    }
  }
  std::ranges::stable_sort(jobs, {}, &SimulatedJob::arrival);
  return jobs;
}

double MinutesAt(std::vector<Nanos> waits, double part) {
  if (waits.empty()) return 0;
  std::ranges::sort(waits);
  const auto index = static_cast<size_t>(part * static_cast<double>(waits.size() - 1));
  return static_cast<double>(waits[index]) / kMinute;
}

// Every job is run to its end, so that the last and largest count too.
Json Replay(uint64_t seed, const Team& team, std::string_view queue) {
  Simulation week(team.Machines(), DrawWeek(seed, team));
  week.is_first_come = queue == "firstCome";
  if (queue == "greedy") week.conditions.max_reservations = 0;
  double used = 0;
  double offered = 0;
  week.on_interval = [&](Nanos length) {
    if (week.WaitingCount() == 0) return;
    offered += static_cast<double>(length) * team.hosts * team.gpus_each;
    for (const auto& [id, job] : week.state.running)
      used += static_cast<double>(length) * static_cast<double>(job.gpus.size());
  };
  week.Run();
  std::vector<Nanos> waits;
  std::vector<Nanos> of_large;
  for (const SimulatedJob& job : week.jobs) {
    if (job.end == kNever) throw std::runtime_error("A job never ended.");
    used -= static_cast<double>(job.lost_work) * job.request.demand.gpus;
    waits.push_back(job.first_start - job.arrival);
    if (job.request.demand.gpus >= team.gpus_each) of_large.push_back(waits.back());
  }
  return {{"jobs", week.jobs.size()},
          {"inUse", used / offered},
          {"medianWait", MinutesAt(waits, 0.5)},
          {"longestWait", MinutesAt(waits, 1)},
          {"medianWaitOfLarge", MinutesAt(of_large, 0.5)}};
}

// A pass never waits, so this is its time on a machine that has a core to spare.
double ProcessorMilliseconds() { return 1000 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The worst case: GPUs are idle and no waiting job may have them, so every job is looked at.
Json TimePasses(uint64_t seed, const Team& team, size_t count) {
  Dice dice(seed);
  const Conditions conditions{.now = 2 * kPatience};
  State state{.capacity = team.Machines()};
  for (const Host& host : state.capacity.hosts) {
    for (size_t i = 0; i < host.gpus.size() / 2; ++i) {
      state.running["on " + host.gpus[i]] = {
          .request = std::make_shared<Request>(Request{.demand = GpusEach(1), .member = "0"}),
          .gpus = {host.gpus[i]},
          .end = conditions.now + static_cast<Nanos>(dice.Between(kMinute, 50 * kMinute))};
    }
  }
  const auto add = [&](const Request& request, Nanos since) {
    const auto sequence = static_cast<int64_t>(state.waiting.Size());
    state.waiting.Add({.id = std::to_string(sequence),
                       .request = std::make_shared<Request>(request),
                       .since = since,
                       .sequence = sequence});
  };
  add({.demand = GpusEach(team.gpus_each, team.hosts), .member = "first", .length = kHour}, 0);
  while (state.waiting.Size() < count)
    add(DrawSubmission(dice, team).front().request, conditions.now - kWaitOfLargeJob);
  Json times = {{"decide", Json::array()}, {"explain", Json::array()}};
  for (int round = 0; round < 21; ++round) {
    const double began = ProcessorMilliseconds();
    const Decision decision = Decide(state, conditions);
    const double decided = ProcessorMilliseconds();
    if (Explain(state, conditions).size() != count || !decision.starts.empty())
      throw std::runtime_error("The pass was not the one that was meant.");
    times["explain"].push_back(ProcessorMilliseconds() - decided);
    times["decide"].push_back(decided - began);
  }
  return times;
}

Json Measure(const Strings& words) {
  const auto number = [&](size_t index) { return std::stoi(words.at(index)); };
  Team team{.hosts = number(2), .gpus_each = number(3), .with_timeout = 0.5};
  if (words.at(0) == "pass") return TimePasses(number(1), team, number(4));
  team.with_timeout = number(4) / 100.0;
  team.spot = number(5) / 100.0;
  Json results;
  for (const char* queue : {"fair", "firstCome", "greedy"})
    results[queue] = Replay(number(1), team, queue);
  return results;
}

}  // namespace
}  // namespace shunter::scheduler

int main(int argc, char** argv) {
  try {
    std::cout << shunter::DumpJson(shunter::scheduler::Measure({argv + 1, argv + argc})) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
