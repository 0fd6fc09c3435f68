#include "reduce/client/rebalancer.h"

#include <algorithm>
#include <cstdio>

#include "reduce/error.h"

namespace shunter::reduce {
namespace {

constexpr Nanos kRoundInterval = 100 * kMillisecond;
// A round is a message to every machine, so a large group has fewer.
constexpr Nanos kIntervalForEachMachine = kMillisecond;
constexpr Nanos kTimeToCheck = 200 * kMillisecond;

// What a leader wants for a subject. The strongest wish stands.
enum Wish : uint8_t { kKeep, kMeasure, kDrop };

void Announce(const Network& before, const Network& after, const Mesh& mesh) {
  if (mesh.Setup().rank != 0) return;
  for (const std::string& change :
       ChangesBetween(before, after, mesh.Setup(), mesh.Where().Machines()))
    std::fprintf(stderr, "shunter: %s\n", change.c_str());
}

}  // namespace

Rebalancer::Rebalancer(Mesh& mesh, Router& router, Agreement& agreement, Surveyor& surveyor,
                       Network network, OnChange on_change)
    : mesh_(mesh),
      router_(router),
      agreement_(agreement),
      surveyor_(surveyor),
      watch_(mesh.Where().Machines(), mesh.Where().OwnMachine(), network.size(),
             mesh.Setup().ReducerSilence()),
      schedule_(network, SteadyNanos()),
      network_(std::move(network)),
      on_change_(std::move(on_change)) {
  // One may have been lost while it was first measured.
  Network all_there = network_;
  for (Capacity& capacity : all_there) capacity.bandwidth = std::max(capacity.bandwidth, 1.0);
  Announce(all_there, network_, mesh_);
  watch_.Restart(router_.Read(), true);
  thread_ = std::thread([this] { Run(); });
}

void Rebalancer::Finish(Nanos patience) {
  const MutexLock lock(mutex_);
  leaving_ = true;
  changed_.NotifyAll();
  changed_.Await(
      mutex_,
      [this] {
        mutex_.AssumeHeld();
        return ended_;
      },
      patience);
}

void Rebalancer::Stop() {
  Finish(0);
  if (thread_.joinable()) thread_.join();
}

void Rebalancer::Run() {
  PrepareThread();
  const Nanos interval =
      std::max(kRoundInterval, mesh_.Where().Machines() * kIntervalForEachMachine);
  try {
    // Each round counts as one interval, so time in which the job was suspended counts for nothing.
    while (Round(interval)) {
      const MutexLock lock(mutex_);
      changed_.Wait(mutex_, leaving_ ? kMillisecond : interval);
    }
  } catch (const std::exception& error) {
    mesh_.Fail(error.what());
  }
  const MutexLock lock(mutex_);
  ended_ = true;
  changed_.NotifyAll();
}

bool Rebalancer::Round(Nanos elapsed) {
  MutexLock lock(mutex_);
  const bool leaving = leaving_;
  lock.Unlock();
  const auto started = static_cast<int64_t>(router_.Started());
  const std::vector<Router::Reading> links = router_.Read();
  int64_t finished = started;
  for (const Router::Reading& link : links)
    finished = std::min(finished, static_cast<int64_t>(link.position.value_or(started)));
  const std::set<size_t> lost = watch_.Lost(links, started_everywhere_, elapsed);
  const std::set<size_t> to_measure = SubjectsToMeasure(links);

  // The largest of negated numbers is the least of them.
  const std::vector<int64_t> all = agreement_.Largest(
      {-started, -finished, leaving ? started : -1, std::ssize(lost) + std::ssize(to_measure)});
  started_everywhere_ = -all[0];
  if (const int64_t left_at = all[2]; left_at >= 0 && -all[1] >= left_at) return false;
  if (all[3] > 0) Replan(lost, to_measure);
  return true;
}

// All leaders get the same sums at about the same rate, so the first one judges rates for all.
std::set<size_t> Rebalancer::SubjectsToMeasure(std::span<const Router::Reading> links) {
  if (mesh_.Where().OwnMachine() != 0) return {};
  const RateChanges changes = watch_.Changes(links);
  schedule_.Suspect(changes.slower);
  for (const size_t subject : changes.faster) schedule_.SuspectRecovery(subject);
  if (const std::optional<size_t> subject = schedule_.LostToCheck(SteadyNanos())) {
    const Nanos patience = kTimeToCheck + 3 * network_[*subject].round_trip;
    if (mesh_.Answers(FirstTargetOf(*subject, mesh_.Where().Machines()), patience))
      schedule_.Suspect({*subject});
  }
  return schedule_.Due(SteadyNanos());
}

void Rebalancer::Replan(const std::set<size_t>& lost, const std::set<size_t>& to_measure) {
  const Nanos start = SteadyNanos();
  std::vector<int64_t> wishes(network_.size(), kKeep);
  for (const size_t subject : to_measure) wishes[subject] = kMeasure;
  for (const size_t subject : lost) wishes[subject] = kDrop;
  wishes = agreement_.Largest(std::move(wishes));
  SettleSumsUnderWay();

  Network after = network_;
  std::set<size_t> measured;
  for (size_t subject = 0; subject < wishes.size(); ++subject) {
    if (wishes[subject] == kDrop) after[subject].bandwidth = 0;
    if (wishes[subject] == kMeasure) measured.insert(subject);
  }
  surveyor_.Measure(measured, after);
  RaiseToWhatFlowed(measured, after);
  Plan plan = surveyor_.PlanFor(after);

  Announce(network_, after, mesh_);
  const bool alike = std::ranges::equal(network_, after, std::not_fn(Differ), &Capacity::bandwidth,
                                        &Capacity::bandwidth);
  watch_.Restart(router_.Read(), !alike);
  schedule_.Update(after, start, SteadyNanos());
  network_ = std::move(after);
  on_change_(network_);
  router_.Resume(std::move(plan));
}

// A probe on new connections can fall far short on a long path, and the traffic cannot have erred.
void Rebalancer::RaiseToWhatFlowed(const std::set<size_t>& measured, Network& network) {
  const uint32_t machines = mesh_.Where().Machines();
  const Shares shares = SharesOf(network_, machines);
  std::vector<int64_t> flowed(network.size());
  for (const size_t subject : measured) {
    const double load = ShareOf(subject, shares) * LoadOf(subject, machines);
    if (mesh_.Where().OwnMachine() == 0)
      flowed[subject] = static_cast<int64_t>(watch_.Usual(subject) * load * shares.rate);
  }
  flowed = agreement_.Largest(std::move(flowed));
  for (size_t subject = 0; subject < network.size(); ++subject) {
    double& bandwidth = network[subject].bandwidth;
    if (bandwidth > 0) bandwidth = std::max(bandwidth, static_cast<double>(flowed[subject]));
  }
}

// Afterwards each sum is on every machine or on none, and no link is open.
void Rebalancer::SettleSumsUnderWay() {
  HeldSums held;
  std::vector<Progress> machines;
  for (const std::string& account : agreement_.Gather(router_.Pause(held).Bytes()))
    machines.push_back(Progress::From(account));
  // All have paused by now, so none takes this for a fault.
  router_.CloseLinks();
  const std::vector<std::vector<Interval>> handovers = Handovers(machines);
  const Strings handed = agreement_.Gather(held.Read(handovers[mesh_.Where().OwnMachine()]));
  HeldSums received;
  for (size_t machine = 0; machine < handed.size(); ++machine)
    received.Add(handovers[machine], handed[machine]);
  router_.Fill(received);
}

}  // namespace shunter::reduce
