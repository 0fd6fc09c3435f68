#pragma once

#include <string>

#include "api/store/store.h"
#include "base/controller.h"
#include "executor/executor.h"
#include "services/jobs/gang_planner.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_queue.h"
#include "services/jobs/job_secrets.h"
#include "services/jobs/lifecycle.h"

namespace shunter::jobs {

// What the life of a custom job needs.
struct Parts {
  store::Store* store;
  executor::Executor* executor;
  const Machine* machine;
  const GangPlanner* planner;
  const JobPaths* paths;
  const JobSecrets* secrets;
  JobEvents* events;
  // Writes what else a new job needs, in its commit.
  std::function<Status(store::Transaction&, const vertex::CustomJob&)> on_storing;
  // The time of day, by which supervisors and users date things too.
  std::function<Nanos()> now = NowNanos;
};

// Tells the queue of a job as it is stored.
void Report(const JobRecord& record, const Parts& parts, JobQueue& queue);

// One custom job that has a run record. A pass observes its attempt, stores what follows from that,
// and only then acts; so whatever it did before a crash, it finds or does again. After an error its
// record may be ahead of the store, and it must be loaded again.
class LiveJob final : public Controller::Resource {
 public:
  // Null if the job has no run record.
  static Controller::Loaded Load(const Parts* parts, JobQueue* queue, const std::string& id);

  StatusOr<std::optional<Nanos>> Reconcile() override;
  Status Cancel(const std::optional<std::string>& member = {});

 private:
  LiveJob(const Parts* parts, JobQueue* queue, JobRecord record)
      : parts_(parts), queue_(queue), record_(std::move(record)) {}

  std::string Id() const { return BaseName(record_.run.name()); }
  executor::AttemptId Attempt() const { return AttemptIdOf(Id(), record_.run.attempt()); }
  // Admits or fails a queued job, if the time for either has come.
  Status LeaveQueueIfDue();
  // Takes all the steps that the attempt's state allows, and returns their sum.
  StatusOr<Step> Decide();
  Status Commit(const Step& step);
  Status StartAttempt() const;
  std::string EvidenceOf(const std::string& replica) const;

  const Parts* parts_;
  JobQueue* queue_;
  JobRecord record_;
};

}  // namespace shunter::jobs
