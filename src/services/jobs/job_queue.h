#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "api/spec/job_shape.h"
#include "base/mutex.h"
#include "services/scheduler/policy.h"

namespace shunter::jobs {

// Which jobs wait and what the others hold, with the policy applied whenever that changes. A
// waiting job is loaded only when its turn comes, so a long queue takes little time and memory. It
// does no I/O of its own. Jobs are known by their ids. Thread-safe.
class JobQueue {
 public:
  struct Options {
    scheduler::Capacity capacity;
    int max_gpus_of_member = 0;
    // These must be quick. The first is told of a job that has been given room, must give way or
    // has waited too long, and the second that Tick() is due.
    std::function<void(const std::string&)> on_turn;
    std::function<void()> on_tick = [] {};
    std::function<int64_t()> spare_memory_mib = [] { return INT64_MAX; };
    std::function<Nanos()> now = NowNanos;
  };
  // A copy of the queue at one moment.
  struct View {
    struct Waiter {
      scheduler::Waiting job;
      scheduler::Reason reason;
      Nanos start;
    };
    Nanos now = 0;
    int max_gpus_of_member = 0;
    scheduler::Capacity capacity;
    std::map<std::string, scheduler::Running> running;
    std::map<std::string, scheduler::Standing> standings;
    std::vector<Waiter> waiting;
  };

  explicit JobQueue(Options options);

  // Nothing is admitted before this, which follows the jobs that an earlier service left.
  void Open(std::map<std::string, scheduler::Account> accounts);
  void SetHosts(std::vector<scheduler::Host> hosts);
  // For what changes with time alone. Returns how long until the next, or nothing if no job waits.
  std::optional<Nanos> Tick();

  // Notes a job that is stored as queued. It does nothing for one that waits or has its grant.
  void Push(scheduler::Waiting job);
  // Frees the room of a job that is stored as queued again, and gives it its old place.
  void Requeue(scheduler::Waiting job);
  // Notes any other stored state. A job that is not `held` leaves its place and frees its room.
  void Update(const std::string& id, vertex::JobState state,
              std::optional<scheduler::Running> held);
  void Forget(const std::string& id);

  // The GPUs of a queued job, once room has been set aside for it.
  std::optional<Strings> GrantOf(const std::string& id) const;
  bool MustGiveWay(const std::string& id) const;
  // Whether a GPU that the job holds is no longer among the hosts'.
  bool HasLostGpus(const std::string& id) const;
  // The job's member and their account as of now, if the job holds room.
  std::optional<std::pair<std::string, scheduler::Account>> SettleAccount(const std::string& id);

  View Look() const;
  void CountEnd(vertex::JobState state);
  // The live jobs, and those that have ended since the service started.
  std::map<vertex::JobState, int64_t> CountByState() const;
  // Whether a job that has ended is not yet forgotten.
  bool IsClearing() const;

 private:
  scheduler::Conditions Conditions() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remove(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The same, with a pass if the job waited or held room.
  void Leave(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropDeadline(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Pass() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsShort() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // While jobs come or go faster than a long queue can be gone through, they share passes.
  void PassSoon() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TickBy(Nanos time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Options options_;

  mutable Mutex mutex_;
  bool is_open_ ABSL_GUARDED_BY(mutex_) = false;
  scheduler::State state_ ABSL_GUARDED_BY(mutex_);
  // Of the jobs that do not wait. One that has its grant and has not yet stored it is queued.
  std::map<std::string, vertex::JobState> states_ ABSL_GUARDED_BY(mutex_);
  // When waiting jobs give up.
  std::set<std::pair<Nanos, std::string>> deadlines_ ABSL_GUARDED_BY(mutex_);
  int64_t last_sequence_ ABSL_GUARDED_BY(mutex_) = 0;
  Nanos next_tick_ ABSL_GUARDED_BY(mutex_) = kNever;
  // By the steady clock.
  Nanos rest_until_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<vertex::JobState, int64_t> ended_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::jobs
