#include "services/jobs/stored_jobs.h"

#include "api/resource/fields.h"
#include "api/spec/any_job.h"
#include "base/file.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {
namespace {

JobRun::Verdict DamageVerdict(const std::string& record_name) {
  return MakeVerdict(vertex::JOB_STATE_FAILED,
                     DataLoss("The job's record {} in the store is damaged. Its log and output are "
                              "kept; submit it again.",
                              record_name));
}

// The number of the job's attempt that an executor still has, or 0.
int FindAttempt(const std::string& job_id, executor::Executor& executor) {
  // This is more than the rules on retries and restarts allow.
  constexpr int kMaxAttempts = 64;
  for (int attempt = kMaxAttempts; attempt > 0; --attempt) {
    const auto seen = executor.Observe(AttemptIdOf(job_id, attempt));
    if (seen.ok() && !seen->absent) return attempt;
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
  *run.mutable_verdict() = DamageVerdict(name);
  return run;
}

// It takes the damaged record's place, so that jobs can be listed and this one deleted.
vertex::CustomJob StandInFor(const std::string& name) {
  vertex::CustomJob job;
  job.set_name(name);
  job.set_display_name("damaged");
  job.set_state(vertex::JOB_STATE_PENDING);
  job.mutable_job_spec()->add_worker_pool_specs();
  *job.mutable_create_time() = resource::ToTimestamp(NowNanos());
  return job;
}

}  // namespace

Status PutJob(store::Transaction& transaction, const JobRecord& record) {
  RETURN_IF_ERROR(transaction.Put(record.job));
  return transaction.Put(record.run);
}

StatusOr<JobRecord> LoadJob(const store::Snapshot& snapshot, const std::string& run_name,
                            executor::Executor& executor) {
  StatusOr<JobRun> run = snapshot.Get<JobRun>(run_name);
  if (absl::IsDataLoss(run.status()) ||
      (run.ok() && (run->name() != run_name || run->job().empty())))
    run = ReplaceDamagedRun(snapshot, run_name, executor);
  JobRecord record;
  ASSIGN_OR_RETURN(record.run, std::move(run));
  const Status loaded = snapshot.Load(record.run.job(), record.job);
  if (absl::IsNotFound(loaded)) {
    record.job.set_state(vertex::JOB_STATE_CANCELLED);
    return record;
  }
  if (absl::IsDataLoss(loaded) || (loaded.ok() && record.job.name() != record.run.job())) {
    record.job = StandInFor(record.run.job());
    *record.run.mutable_verdict() = DamageVerdict(record.run.job());
    return record;
  }
  RETURN_IF_ERROR(loaded);
  // A job that has a verdict does not wait its turn.
  if (record.run.has_verdict() && record.job.state() == vertex::JOB_STATE_QUEUED)
    record.job.set_state(vertex::JOB_STATE_PENDING);
  return record;
}

}  // namespace shunter::jobs
