#include "services/jobs/live_job.h"

#include <algorithm>
#include "api/spec/owners.h"

#include "api/resource/fields.h"
#include "services/jobs/idle_reducers.h"
#include "services/jobs/queue_records.h"
#include "services/jobs/stored_jobs.h"

namespace shunter::jobs {

void Report(const JobRecord& record, const Parts& parts, JobQueue& queue) {
  if (record.job.state() == vertex::JOB_STATE_QUEUED) {
    queue.Push(WaitingOf(record, *parts.machine));
  } else {
    queue.Update(BaseName(record.run.name()), record.job.state(),
                 RoomOf(record, *parts.machine, parts.now()));
  }
}

Controller::Loaded LiveJob::Load(const Parts* parts, JobQueue* queue, const std::string& id) {
  StatusOr<JobRecord> record = parts->store->ReadFor([&](const store::Snapshot& snapshot) {
    return LoadJob(snapshot, RunNameOf(id), *parts->executor);
  });
  if (record.ok()) return std::unique_ptr<LiveJob>(new LiveJob(parts, queue, *std::move(record)));
  if (!absl::IsNotFound(record.status())) return record.status();
  queue->Forget(id);
  return nullptr;
}

StatusOr<std::optional<Nanos>> LiveJob::Reconcile() {
  // Events drive the passes. This is for one that was missed.
  constexpr Nanos kLongestSleep = 3 * kSecond;
  Report(record_, *parts_, *queue_);
  if (record_.job.state() == vertex::JOB_STATE_QUEUED) RETURN_IF_ERROR(LeaveQueueIfDue());
  // The queue has it loaded again when its turn comes.
  if (record_.job.state() == vertex::JOB_STATE_QUEUED) return std::nullopt;
  ASSIGN_OR_RETURN(const Step step, Decide());
  if (step.changed) RETURN_IF_ERROR(Commit(step));
  const Nanos sleep = std::clamp<Nanos>(step.deadline - parts_->now(), 0, kLongestSleep);

  if (step.action == Action::kNone) return sleep;
  if (step.action == Action::kStop) {
    RETURN_IF_ERROR(parts_->executor->Stop(Attempt(), parts_->machine->StopGrace()));
    return sleep;
  }
  if (step.action == Action::kStart) {
    const Status started = CatchExceptions([this] { return StartAttempt(); });
    if (started.ok()) return sleep;
    RETURN_IF_ERROR(Commit(Abandon(record_, started)));
    return 0;
  }
  // Also before a job is forgotten: a crash can leave too little in a folder to be observed.
  const Status removed = parts_->executor->Remove(Attempt());
  // The attempt's last process will wake it.
  if (absl::IsFailedPrecondition(removed)) return sleep;
  RETURN_IF_ERROR(removed);
  if (step.action == Action::kRemove) return 0;
  RETURN_IF_ERROR(parts_->store->WriteUrgently(
      [&](store::Transaction& transaction) { return transaction.Delete(record_.run.name()); }));
  queue_->Forget(Id());
  return std::nullopt;
}

Status LiveJob::Cancel(const std::optional<std::string>& member) {
  if (spec::HasEnded(record_.job.state())) return OkStatus();
  if (member && record_.job.state() != vertex::JOB_STATE_CANCELLING)
    spec::RecordCanceller(*member, record_.job);
  record_.job.set_state(vertex::JOB_STATE_CANCELLING);
  *record_.job.mutable_update_time() = resource::ToTimestamp(parts_->now());
  // By this the next service knows, without reading the job, that it has left the queue.
  if (IsOutOfRoom(record_.run)) *record_.run.mutable_verdict() = CancelledVerdict();
  return Commit({});
}

Status LiveJob::LeaveQueueIfDue() {
  const Nanos now = parts_->now();
  if (now >= WaitDeadlineOf(record_)) return Commit(GiveUp(record_, now));
  const std::optional<Strings> gpus = queue_->GrantOf(Id());
  if (!gpus) return OkStatus();
  const Strings notices =
      record_.run.attempt() == 0 ? parts_->machine->NoticesFor(record_.job) : Strings();
  Status stored = Commit(Admit(record_, *gpus, notices, now));
  // What this job cannot take is offered to those behind it. On a full disk it keeps its place.
  if (!stored.ok() && !store::AffectsWholeStore(stored)) queue_->Forget(Id());
  return stored;
}

StatusOr<Step> LiveJob::Decide() {
  const executor::AttemptId observed = Attempt();
  executor::Observation seen;
  if (record_.run.attempt() > 0) {
    ASSIGN_OR_RETURN(seen, parts_->executor->Observe(observed));
  }
  const Nanos now = parts_->now();
  const Evidence evidence = std::bind_front(&LiveJob::EvidenceOf, this);
  Step sum;
  for (bool changed = true; changed;) {
    const bool had_ended = spec::HasEnded(record_.job.state());
    if (!had_ended && !IsOutOfRoom(record_.run) &&
        (queue_->MustGiveWay(Id()) || (record_.run.has_verdict() && queue_->HasLostGpus(Id()))))
      record_.run.set_gives_way(true);
    Step step = Advance(record_, seen, now, evidence);
    if (!had_ended && spec::HasEnded(record_.job.state())) {
      if (const auto warning = WarningAboutReducers(
              record_.job, parts_->paths->LogFolderOf(record_.job.name()), observed))
        sum.lines.push_back({.stream = supervisor::LogStream::kWarning, .text = *warning});
    }
    changed = step.changed;
    sum.changed |= changed;
    std::ranges::move(step.lines, std::back_inserter(sum.lines));
    sum.action = step.action;
    sum.deadline = step.deadline;
  }
  // A crash may have cut its removal short, leaving too little to be observed.
  if (Attempt() != observed || record_.job.state() == vertex::JOB_STATE_QUEUED)
    LogIfError(parts_->executor->Remove(observed));
  return sum;
}

Status LiveJob::Commit(const Step& step) {
  vertex::CustomJob& job = record_.job;
  parts_->planner->SetWebAccessUris(job);
  // The lines come first, so whoever sees that a job has ended can read its whole log.
  LogIfError(logs::AppendServiceLines(parts_->paths->LogFolderOf(job.name()), step.lines));
  const bool is_requeued = job.state() == vertex::JOB_STATE_QUEUED;
  const auto account =
      is_requeued || spec::HasEnded(job.state()) ? queue_->SettleAccount(Id()) : std::nullopt;
  RETURN_IF_ERROR(parts_->store->WriteUrgently([&](store::Transaction& transaction) {
    if (account) RETURN_IF_ERROR(PutAccount(transaction, account->first, account->second));
    return PutJob(transaction, record_);
  }));
  // A job that has ended is never written again, so this is its end.
  if (spec::HasEnded(job.state())) {
    queue_->CountEnd(job.state());
    parts_->secrets->Forget(job.name());
  }
  if (is_requeued) {
    queue_->Requeue(WaitingOf(record_, *parts_->machine));
  } else {
    Report(record_, *parts_, *queue_);
  }
  parts_->events->PublishChanged(job);
  return OkStatus();
}

Status LiveJob::StartAttempt() const {
  JobRun run = record_.run;
  RETURN_IF_ERROR(parts_->secrets->Restore(record_.job, *run.mutable_host_environment()));
  ASSIGN_OR_RETURN(const node::Gang gang, parts_->planner->Plan(record_.job, run));
  return parts_->executor->Start(Attempt(), gang);
}

std::string LiveJob::EvidenceOf(const std::string& replica) const {
  constexpr size_t kMaxLines = 20;
  constexpr size_t kMaxBytes = 2048;
  std::string evidence;
  for (const Member& member : RosterOf(record_.job.job_spec())) {
    if (member.Name() != replica) continue;
    const Strings words = spec::CommandOf(record_.job.job_spec().worker_pool_specs(member.pool));
    const std::string command = ShellCommand(words);
    evidence = Format("Command: {}{}", command.substr(0, 2 * kMaxBytes),
                      command.size() > 2 * kMaxBytes ? "..." : "");
    // The command of one of Kubeflow's Python components is a page of its compiler's script.
    const auto flag = std::ranges::find(words, "--function_to_execute");
    if (words.end() - flag > 1) evidence = "Function: " + flag[1];
  }
  const std::string log = Format("{}/{}", parts_->paths->LogFolderOf(record_.job.name()),
                                 node::LogFileName(Attempt(), replica));
  const Strings lines = logs::LastOutput(log, kMaxLines, kMaxBytes);
  return evidence +
         (lines.empty() ? "\nIt wrote no output." : "\nLast lines:\n  " + Join(lines, "\n  "));
}

}  // namespace shunter::jobs
