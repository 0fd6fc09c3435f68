#include "jobs/stored_jobs.h"

#include "base/file.h"
#include "jobs/roster.h"
#include "spec/any_job.h"

namespace shunter::jobs {
namespace {

// The number of the job's attempt that an executor still has, or 0.
int FindAttempt(const std::string& job_id, executor::Executor& executor) {
  // This is more than the rules on retries and restarts allow.
  constexpr int kMostAttempts = 64;
  for (int attempt = kMostAttempts; attempt > 0; --attempt) {
    const executor::AttemptId id = AttemptIdOf(job_id, attempt);
    const auto seen = executor.Observe({&id, 1});
    if (seen.ok() && !seen->front().absent) return attempt;
  }
  return 0;
}

StatusOr<JobRun> ReplaceDamagedRun(const store::Snapshot& snapshot, const std::string& name,
                                   executor::Executor& executor) {
  const std::string id = BaseName(name);
  ASSIGN_OR_RETURN(const Strings jobs,
                   snapshot.Names(Format("projects/*/{}/{}", spec::kCustomJobs, id)));
  JobRun run;
  run.set_name(name);
  if (!jobs.empty()) run.set_job(jobs.front());
  run.set_attempt(FindAttempt(id, executor));
  run.set_attempt_seen(true);
  *run.mutable_verdict() = MakeVerdict(
      vertex::JOB_STATE_FAILED,
      DataLoss("The job's record {} in the store is damaged. Its output is kept; `shunter jobs "
               "retry` runs it again.",
               name));
  return run;
}

}  // namespace

StatusOr<JobRecord> LoadJob(const store::Snapshot& snapshot, const std::string& run_name,
                            executor::Executor& executor) {
  StatusOr<JobRun> run = snapshot.Get<JobRun>(run_name);
  if (absl::IsDataLoss(run.status()) ||
      (run.ok() && (run->name() != run_name || run->job().empty())))
    run = ReplaceDamagedRun(snapshot, run_name, executor);
  JobRecord record;
  ASSIGN_OR_RETURN(record.run, std::move(run));
  const Status loaded = snapshot.Load(record.run.job(), record.job);
  if (loaded.ok() && record.job.name() == record.run.job()) {
    // A job that has a verdict does not wait its turn.
    if (record.run.has_verdict() && record.job.state() == vertex::JOB_STATE_QUEUED)
      record.job.set_state(vertex::JOB_STATE_PENDING);
    return record;
  }
  if (!absl::IsNotFound(loaded)) {
    if (!absl::IsDataLoss(loaded)) RETURN_IF_ERROR(loaded);
    LogIfError(DataLoss("The record of {} in the store is damaged, so the job is not followed.",
                        record.run.job()));
  }
  record.job.Clear();
  record.job.set_state(vertex::JOB_STATE_CANCELLED);
  return record;
}

}  // namespace shunter::jobs
