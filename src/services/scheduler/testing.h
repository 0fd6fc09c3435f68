#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "services/scheduler/policy.h"

// For tests and benchmarks only: plays jobs through the policy, on a clock of its own.
namespace shunter::scheduler {

struct SimulatedJob {
  Request request;
  Nanos arrival = 0;
  // How long it needs to run in all. An evicted job keeps what it did up to its last checkpoint.
  Nanos work = 0;

  Nanos first_start = kNever;
  Nanos end = kNever;
  Nanos lost_work = 0;
};

class Simulation {
 public:
  static constexpr Nanos kTimeToStop = 30 * kSecond;
  static constexpr Nanos kCheckpointInterval = 30 * kMinute;

  // The jobs are in the order of arrival, and a job's id is its index.
  Simulation(const Capacity& capacity, std::vector<SimulatedJob> arrivals)
      : jobs(std::move(arrivals)) {
    state.capacity = capacity;
  }

  // Runs until nothing more happens, or to the first event after `until`.
  void Run(Nanos until = kNever) {
    for (Nanos next = NextEvent(); next != kNever && conditions.now < until; next = NextEvent()) {
      if (on_interval) on_interval(std::min(next, until) - conditions.now);
      conditions.now = next;
      while (!exits_.empty() && exits_.begin()->first <= conditions.now) Exit();
      while (arrived_ < jobs.size() && jobs[arrived_].arrival <= conditions.now) ++arrived_;
      do {
        Enqueue();
      } while (Pass() && is_first_come);
    }
  }

  size_t WaitingCount() const { return state.waiting.Size() + arrived_ - queued_; }

  std::vector<SimulatedJob> jobs;
  State state;
  Conditions conditions;
  // The policy sees only the first waiting job, and takes no job for a spot job.
  bool is_first_come = false;
  // Called before a decision is carried out, and with the time for which the state then holds.
  std::function<void(const Decision&)> on_decision;
  std::function<void(Nanos)> on_interval;

 private:
  Nanos NextEvent() const {
    return std::min(exits_.empty() ? kNever : exits_.begin()->first,
                    arrived_ < jobs.size() ? jobs[arrived_].arrival : kNever);
  }

  void Enqueue() {
    while (queued_ < arrived_ && (!is_first_come || state.waiting.Size() == 0)) Add(queued_++);
  }

  void Add(size_t index) {
    Request request = jobs[index].request;
    request.is_spot &= !is_first_come;
    state.waiting.Add({.id = std::to_string(index),
                       .request = std::make_shared<Request>(std::move(request)),
                       .since = jobs[index].arrival,
                       .sequence = static_cast<int64_t>(index)});
  }

  void Exit() {
    const size_t index = exits_.extract(exits_.begin()).value().second;
    SimulatedJob& job = jobs[index];
    const Nanos ran = conditions.now - state.running.at(std::to_string(index)).since;
    state.Remove(std::to_string(index), conditions.now);
    if (ran >= job.work) {
      job.end = conditions.now;
      return;
    }
    job.lost_work += ran % kCheckpointInterval;
    job.work -= ran - (ran % kCheckpointInterval);
    Add(index);
  }

  // Says whether a job started.
  bool Pass() {
    const Decision decision = Decide(state, conditions);
    if (on_decision) on_decision(decision);
    for (const auto& [id, gpus] : decision.starts) {
      SimulatedJob& job = jobs[std::stoul(id)];
      state.Start(id, gpus, conditions.now);
      job.first_start = std::min(job.first_start, conditions.now);
      exits_.emplace(conditions.now + job.work, std::stoul(id));
    }
    for (const std::string& id : decision.evictions) {
      Running& job = state.running.at(id);
      job.is_leaving = true;
      const Nanos end = job.since + jobs[std::stoul(id)].work;
      exits_.erase({end, std::stoul(id)});
      exits_.emplace(std::min(end, conditions.now + kTimeToStop), std::stoul(id));
    }
    return !decision.starts.empty();
  }

  size_t arrived_ = 0;
  size_t queued_ = 0;
  std::set<std::pair<Nanos, size_t>> exits_;
};

// Named hosts with so many GPUs each, or the service's own machine if there is one count.
inline Capacity CapacityOf(const std::vector<int>& gpus_by_host, int replicas = 1000) {
  Capacity capacity{.replicas = replicas, .hosts = {}};
  for (const int count : gpus_by_host) {
    Host host{.name = gpus_by_host.size() == 1 ? "" : Format("h{}", capacity.hosts.size())};
    for (int i = 0; i < count; ++i)
      host.gpus.push_back(Format("{}{}{}", host.name, host.name.empty() ? "" : "/", i));
    capacity.hosts.push_back(std::move(host));
  }
  return capacity;
}

inline Demand GpusEach(int gpus, int replicas = 1) {
  return {.replicas = replicas,
          .gpus = gpus * replicas,
          .gpus_by_rank = std::vector<int>(replicas, gpus)};
}

}  // namespace shunter::scheduler
