#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "services/scheduler/state.h"

// Decides which waiting jobs start, as docs/queue.md tells. It keeps no state and reads no clock.
//
// A pass takes the jobs in fair order. One that cannot start has room kept for it, from the moment
// at which timeouts will have freed it, and a later job starts only if it leaves that room alone.
namespace shunter::scheduler {

// A member's oldest job goes before all others once it has been the oldest for so long.
inline constexpr Nanos kPatience = 24 * kHour;
// Idle GPUs that are split among small jobs take long to gather again. So the largest job that fits
// them goes next if it has waited so long, unless its member's load is so much above the least.
inline constexpr Nanos kWaitOfLargeJob = 2 * kHour;
inline constexpr double kLoadTolerance = 0.25;

struct Conditions {
  Nanos now = 0;
  // For each member's standard jobs together; 0 for no cap.
  int max_gpus_of_member = 0;
  // What the machine could give jobs at this moment without swapping. It may be negative.
  int64_t spare_memory_mib = INT64_MAX;
  // Room is kept for so many jobs, which bounds the time of a pass.
  int max_reservations = 100;
};

enum class Reason : uint8_t {
  kStarting,
  // Its room is that of spot jobs, which are being stopped.
  kSpotJobsLeaving,
  kGpus,
  kReplicas,
  // Other jobs have been promised it.
  kMemory,
  // The machine has too little to spare, whatever was promised.
  kLowMemory,
  kCap,
  kNoHost,
  // There is room, but it is kept for a job ahead.
  kTurn,
};

struct Place {
  const Waiting* job = nullptr;
  Reason reason = Reason::kStarting;
  // When it starts if every job runs to its timeout and no other comes; kNever if that is unknown.
  Nanos start = kNever;
};

struct Decision {
  struct Start {
    std::string id;
    // In the order of its replicas.
    Strings gpus;
  };
  std::vector<Start> starts;
  // The spot jobs that must now give way.
  Strings evictions;
};

Decision Decide(const State& state, const Conditions& conditions);
// Every waiting job, in the order in which the same pass takes them.
std::vector<Place> Explain(const State& state, const Conditions& conditions);

}  // namespace shunter::scheduler
