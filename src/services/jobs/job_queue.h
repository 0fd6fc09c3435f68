#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "api/spec/job_shape.h"
#include "base/mutex.h"
#include "services/scheduler/admission.h"

namespace shunter::jobs {

// Which jobs wait, and what the others hold of the machine. Of the waiting jobs only the first is
// loaded and looked at, so a long queue costs no time and little memory. It does no I/O. Jobs are
// known by their ids. Thread-safe.
class JobQueue {
 public:
  // `on_turn` is told of the first waiting job whenever that may have room. It must be quick.
  JobQueue(scheduler::Capacity capacity, std::function<void(const std::string&)> on_turn)
      : capacity_(std::move(capacity)), on_turn_(std::move(on_turn)) {}

  // Puts the jobs that an earlier service left at the front. Nothing is admitted before this.
  void Open(std::deque<std::string> stored);
  void Push(const std::string& id);

  // Sets room aside for a queued job, if there is enough. Asking again gives the same.
  std::optional<scheduler::Grant> TryAdmit(const std::string& id, const scheduler::Demand& demand);
  // Notes a job's stored state and, unless it is queued, what it holds.
  void Update(const std::string& id, vertex::JobState state, scheduler::Grant held);
  // Frees the job's room, or gives its turn to the next.
  void Forget(const std::string& id);

  void CountEnd(vertex::JobState state);
  // The live jobs, and those that have ended since the service started.
  std::map<vertex::JobState, int64_t> CountByState() const;
  // Whether a job that has ended is not yet forgotten.
  bool IsClearing() const;

 private:
  struct Loaded {
    vertex::JobState state = vertex::JOB_STATE_QUEUED;
    std::optional<scheduler::Grant> held;
  };

  void Hold(Loaded& job, scheduler::Grant grant) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Call it when the job `id` has left the line or has freed room.
  void OfferTurn(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const scheduler::Capacity capacity_;
  const std::function<void(const std::string&)> on_turn_;

  mutable Mutex mutex_;
  bool is_open_ ABSL_GUARDED_BY(mutex_) = false;
  // The job whose turn it is, which is among the loaded ones, and then those behind it.
  std::string first_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::string> waiting_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Loaded> loaded_ ABSL_GUARDED_BY(mutex_);
  // The sum of what they hold.
  scheduler::Grant in_use_ ABSL_GUARDED_BY(mutex_);
  std::map<vertex::JobState, int64_t> ended_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::jobs
