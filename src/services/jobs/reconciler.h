#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/store/store.h"
#include "base/failures.h"
#include "base/loop_thread.h"
#include "base/mutex.h"
#include "executor/executor.h"
#include "services/jobs/gang_planner.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_secrets.h"
#include "services/jobs/lifecycle.h"

namespace shunter::jobs {

// The name of a job's run record in the store.
std::string RunNameOf(std::string_view job_id);

// The one owner of job state. On each event it observes every live attempt, stores what follows
// from that, and then acts; so whatever it did before a crash, it finds or does again. A job
// whose step fails is left alone for a moment, and holds up no other. Thread-safe.
class Reconciler {
 public:
  struct Parts {
    store::Store* store;
    executor::Executor* executor;
    const Machine* machine;
    const GangPlanner* planner;
    const JobPaths* paths;
    const JobSecrets* secrets;
    JobEvents* events;
    // The executor notifies it when an attempt may have changed.
    Event* wake;
    Nanos stop_grace;
    // Writes what else a new job needs, in its commit.
    std::function<Status(store::Transaction&, const vertex::CustomJob&)> on_storing;
  };

  explicit Reconciler(Parts parts) : parts_(std::move(parts)) {}

  // Takes over the jobs that are live in the store, and starts its thread. Those up to the position
  // `last_held` are left as they are, unless they are cancelled.
  void Start(int64_t last_held);
  Nanos StalledFor() const { return thread_.StalledFor(); }

  // Stores new jobs, in one commit with what `also` writes, and queues those that have not ended.
  Status Submit(std::vector<JobRecord> records,
                const std::function<Status(store::Transaction&)>& also = nullptr);
  // Returns once the request is stored. OK for a job that has ended.
  Status Cancel(const std::string& job_name);
  // These three do not wait for a pass.
  size_t LiveJobCount();
  // Whether the attempt of a job that has ended is still being cleared away.
  bool IsClearing() const { return is_clearing_; }
  // The live jobs, and those that have ended since the service started.
  std::map<vertex::JobState, int64_t> CountByState();

 private:
  // A job's record as it will be once stored, and what to do after that.
  struct Change {
    std::list<JobRecord>::iterator live;
    JobRecord record;
    Step step;
  };

  static constexpr Nanos kPauseAfterError = 3 * kSecond;

  // Takes over the stored jobs, unless that has been done.
  Status Scan() ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  // Returns when to run again.
  StatusOr<Nanos> RunOnce();
  void TakeSubmissions() ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  void PublishCounts() ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  size_t CountAtHeadOfQueue() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  // Appends the job to `live_`.
  Status Load(const std::string& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  Status RefillHeadOfQueue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  Status AdmitQueued() ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  // Observes the job's attempt, and takes all the steps that this allows.
  Status Decide(Change& change, Nanos now) const;
  // Stores the records that have changed. Those that could not be stored are removed from
  // `changes`, and the first one's error is returned.
  Status Commit(std::vector<Change>& changes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  // Writes for all of `changes` in one commit, or for each alone if one of them spoils that.
  Status WriteEach(std::vector<Change>& changes,
                   const std::function<Status(store::Transaction&, const Change&)>& write)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  // Says whether the job should be looked at again at once.
  bool Act(std::list<JobRecord>::iterator live, Action action)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  bool Forget(std::vector<Change> ended) ABSL_EXCLUSIVE_LOCKS_REQUIRED(live_mutex_);
  Status StartAttempt(const JobRecord& record) const;
  std::string EvidenceOf(const JobRecord& record, const std::string& replica) const;

  const Parts parts_;
  int64_t last_held_ = 0;

  // Held through a whole pass. Submitting does not wait for it.
  Mutex live_mutex_;
  // In the order of the queue, of which it has only the head.
  std::list<JobRecord> live_ ABSL_GUARDED_BY(live_mutex_);
  // The ids of the jobs behind those. So a long queue costs a pass no time, and little memory.
  std::deque<std::string> backlog_ ABSL_GUARDED_BY(live_mutex_);
  std::map<vertex::JobState, int64_t> ended_ ABSL_GUARDED_BY(live_mutex_);
  std::set<std::string> held_ ABSL_GUARDED_BY(live_mutex_);
  bool has_scanned_ ABSL_GUARDED_BY(live_mutex_) = false;
  // A scan that had to be repeated finds jobs that are also among the submitted ones.
  std::set<std::string> found_by_late_scan_ ABSL_GUARDED_BY(live_mutex_);
  Failures failures_ ABSL_GUARDED_BY(live_mutex_){kPauseAfterError};

  // This one is never held for long.
  Mutex submitted_mutex_;
  std::list<JobRecord> submitted_ ABSL_GUARDED_BY(submitted_mutex_);
  // Of all jobs but those.
  std::map<vertex::JobState, int64_t> counts_ ABSL_GUARDED_BY(submitted_mutex_);

  std::atomic<bool> is_clearing_ = false;
  LoopThread thread_{parts_.wake};
};

}  // namespace shunter::jobs
