#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "services/scheduler/lines.h"

namespace shunter::scheduler {

// What is remembered of a member's past.
struct Account {
  // The part of the capacity that the member held, averaged over the time up to `as_of`.
  double usage = 0;
  Nanos as_of = 0;
  // When the member's oldest waiting job last started.
  Nanos served = 0;
};

// All that the policy knows of jobs and members. Jobs are known by their ids.
struct State {
  // The time in which past use comes to count half.
  static constexpr Nanos kHalfLife = 6 * kHour;

  Capacity capacity;
  Lines waiting;
  std::map<std::string, Running> running;
  std::map<std::string, Account> accounts;

  // Moves a waiting job to the running ones.
  void Start(const std::string& id, Strings gpus, Nanos now);
  // Takes a job out, wherever it is. Its member's account keeps what it used.
  void Remove(const std::string& id, Nanos now);
  // Brings the member's account up to `now`, which changes no decision.
  const Account& Settle(const std::string& member, Nanos now);
};

// Measures demands against a capacity.
class Scale {
 public:
  explicit Scale(const Capacity& capacity);

  // A demand for more than there is waits for all there is.
  int ReplicasOf(const Demand& demand) const { return std::min(demand.replicas, replicas_); }
  int64_t MemoryOf(const Demand& demand) const { return std::min(demand.memory_mib, memory_mib_); }
  int GpusOf(const Demand& demand) const { return std::min(demand.gpus, most_gpus_); }
  // The largest part that it takes of the GPUs, the replicas or the memory.
  double ShareOf(const Demand& demand) const;

 private:
  int replicas_;
  int64_t memory_mib_;
  int gpus_ = 0;
  int most_gpus_ = INT32_MAX;
};

// What a member holds and has held. Spot jobs count only in `spot_share`.
struct Standing {
  int gpus = 0;
  double share = 0;
  double spot_share = 0;
  double usage = 0;

  // The member with the least goes next. The past counts half, so that one who had the machines to
  // themselves all night is not shut out in the morning.
  double Load() const { return share + (usage / 2); }
};

// For each member who has an account or a running job.
std::map<std::string, Standing> StandingsOf(const State& state, Nanos now);

}  // namespace shunter::scheduler
