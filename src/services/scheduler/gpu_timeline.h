#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "services/scheduler/admission.h"

namespace shunter::scheduler {

// Who has each GPU now, and for whom it is kept later, as far as timeouts tell. To a standard job,
// a GPU that a spot job has is free.
class GpuTimeline {
 public:
  using RunningJob = std::map<std::string, Running>::value_type;
  // Places in the timeline, in the order of the job's replicas.
  using Choice = std::vector<size_t>;

  // Both must outlive it.
  GpuTimeline(const Capacity* capacity, const std::map<std::string, Running>& running, Nanos now);

  int OpenCount() const { return static_cast<int>(open_.size()); }
  bool CouldEverHold(const Demand& demand) const;

  // GPUs that a standard job can have from now until `end`, which are spot jobs' only if need be.
  std::optional<Choice> FindUntil(const Demand& demand, Nanos end) const;
  // GPUs that nobody has, whoever they are kept for.
  std::optional<Choice> FindIdle(const Demand& demand) const;
  void Take(const Choice& choice, Nanos end);
  Strings IdsOf(const Choice& choice) const;
  std::vector<const RunningJob*> SpotJobsOn(const Choice& choice) const;

  // Keeps GPUs for a job that CouldEverHold() it, and returns its start, which may be kNever.
  Nanos Reserve(const Demand& demand, Nanos not_before, Nanos length);

 private:
  struct Gpu {
    const std::string* id = nullptr;
    size_t host = 0;
    // After every job that has it or that it is kept for.
    Nanos free_from = 0;
    // A job that takes it now must end by then.
    Nanos open_until = kNever;
    const RunningJob* spot = nullptr;
  };
  // How many GPUs one replica, or a whole job, has on a host.
  struct Part {
    size_t host = 0;
    int gpus = 0;
  };

  bool Suits(const Demand& demand, const Gpu& gpu) const;
  template <typename Test>
  Choice Select(const Choice& from, const Demand& demand, const Test& test) const;
  std::vector<int> CountByHost(const Choice& gpus) const;
  // Shares a job out among hosts that have so many GPUs each. It takes hosts whose `soon` GPUs
  // come nearest to the need, and of those the fullest, which leaves whole ones for large jobs.
  static std::optional<std::vector<Part>> Spread(const Demand& demand, std::vector<int> counts,
                                                 std::vector<int> soon);
  // Takes the first of the `candidates` on each host.
  std::optional<Choice> Choose(const Demand& demand, const Choice& candidates,
                               const Choice& soon) const;

  const Capacity* capacity_;
  std::vector<Gpu> gpus_;
  Choice all_;
  // Those that no standard job has.
  Choice open_;
};

}  // namespace shunter::scheduler
