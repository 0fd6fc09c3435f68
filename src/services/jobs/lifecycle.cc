#include "services/jobs/lifecycle.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/attached_job.h"
#include "base/process.h"
#include "node/supervisor/stop_rules.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {
namespace {

using executor::Observation;
using executor::ReplicaObservation;
using supervisor::Exit;
using supervisor::LogStream;
using Phase = supervisor::ReplicaStatus::Phase;
using Verdict = JobRun::Verdict;

constexpr int kMaxRetries = 3;
constexpr int kMaxWorkerRestarts = 5;
constexpr int kMaxPreemptions = 6;
// PyTorch waits half an hour for a peer that is gone before it fails.
constexpr Nanos kLongestWaitForPeer = kHour;
// Supervisors stop their replicas themselves. This is for one that does not.
constexpr Nanos kTimeToFinish = supervisor::kLongestTimeToFinish + kMinute;
constexpr vertex::JobState kAnotherAttempt = vertex::JOB_STATE_PENDING;

Verdict TimeoutVerdict(const vertex::CustomJob& job) {
  return MakeVerdict(
      vertex::JOB_STATE_CANCELLED,
      absl::DeadlineExceededError(Format("The job reached its timeout of {} and was stopped. "
                                         "--timeout or scheduling.timeout sets it.",
                                         FormatDuration(TimeoutOf(job)))));
}

Verdict WaitVerdict(const vertex::CustomJob& job) {
  return MakeVerdict(vertex::JOB_STATE_FAILED,
                     absl::DeadlineExceededError(Format(
                         "The job did not start within its scheduling.maxWaitDuration of {}.",
                         FormatDuration(MaxWaitOf(job)))));
}

Nanos LimitOf(const google::protobuf::Duration& given) {
  const Nanos length = resource::FromDuration(given);
  // A longer one could not be added to a time.
  return length > 0 && length < 36'500 * kDay ? length : kNever;
}

// The reasons to end a job that do not come from its replicas.
std::optional<Verdict> Interruption(const JobRecord& record, Nanos now) {
  const vertex::CustomJob& job = record.job;
  if (job.state() == vertex::JOB_STATE_CANCELLING) return CancelledVerdict();
  if (now >= WaitDeadlineOf(record)) return WaitVerdict(job);
  if (now < DeadlineOf(job, record.run)) return std::nullopt;
  return TimeoutVerdict(job);
}

bool ReplicaHasEnded(const ReplicaObservation& replica) {
  return replica.status.phase == Phase::kEnded;
}

bool IsReducer(const vertex::CustomJob& job, const ReplicaObservation& replica) {
  return std::ranges::count(ReducersOf(job.job_spec()), replica.name, &Member::Name) > 0;
}

bool IsDoneWithout(const vertex::CustomJob& job, const ReplicaObservation& replica) {
  return replica.status.exit.WasStruckDown() && replica.status.start_time != 0 &&
         IsReducer(job, replica);
}

// The earliest exit that settles the attempt: the primary's, or any failure. Later ones are
// usually its consequence.
const ReplicaObservation* DecisiveExit(const vertex::CustomJob& job, const Observation& seen) {
  const ReplicaObservation* first = nullptr;
  for (const ReplicaObservation& replica : seen.replicas) {
    const auto& status = replica.status;
    const bool decisive = &replica == &seen.replicas.front() || !status.exit.Succeeded();
    if (status.end_time == 0 || status.stopped || !decisive || IsDoneWithout(job, replica))
      continue;
    if (first == nullptr || status.end_time < first->status.end_time) first = &replica;
  }
  return first;
}

// The replica, and its exit, that `failed` failed because of: one that the kernel killed for
// memory, or that a signal from outside killed and its supervisor then restarted.
std::optional<std::pair<std::string, Exit>> KilledPeer(const vertex::CustomJob& job,
                                                       const Observation& seen,
                                                       const ReplicaObservation& failed) {
  const ReplicaObservation* first = nullptr;
  for (const ReplicaObservation& replica : seen.replicas) {
    const supervisor::ReplicaStatus& status = replica.status;
    if (&replica != &failed && IsReducer(job, replica)) continue;
    if (status.exit.cause == Exit::Cause::kOutOfMemory) return {{replica.name, status.exit}};
    if (status.interruption_time == 0 ||
        status.interruption_time < failed.status.end_time - kLongestWaitForPeer)
      continue;
    if (first == nullptr || status.interruption_time < first->status.interruption_time)
      first = &replica;
  }
  if (first == nullptr) return std::nullopt;
  Exit exit = first->status.interruption;
  if (first != &failed)
    exit.detail = Format("Then {} {}.", failed.name, failed.status.exit.Describe());
  return {{first->name, exit}};
}

// In the words that Vertex uses, which people search for and scripts match.
Status FailureOf(const std::string& replica, const Exit& exit) {
  if (exit.cause == Exit::Cause::kLost)
    return Internal("The replica {} was lost. {}", replica, exit.detail);
  if (exit.cause == Exit::Cause::kPreempted)
    return Aborted("The replica {} was preempted. {}", replica, exit.detail);
  if (exit.cause == Exit::Cause::kRefused) return FailedPrecondition("{}", exit.detail);
  if (exit.cause == Exit::Cause::kOutOfMemory) {
    return InvalidArgument(
        "The replica {} ran out of memory and exited with a non-zero status of {}.", replica,
        exit.ShellStatus());
  }
  std::string reason = "Error.";
  if (exit.cause == Exit::Cause::kSignalled)
    reason = Format("killed by {}.", SignalName(exit.code));
  if (exit.cause == Exit::Cause::kStartError) reason = "StartError.";
  if (exit.Interrupted() && !exit.detail.empty()) reason += " " + exit.detail;
  return InvalidArgument(
      "The replica {} exited with a non-zero status of {}. Termination reason: {}", replica,
      exit.ShellStatus(), reason);
}

// Counts a restart of the whole job if the rules allow one, and says which it is.
std::optional<std::string> ClaimRestart(JobRecord& record, const Exit& exit) {
  const vertex::Scheduling& scheduling = record.job.job_spec().scheduling();
  JobRun& run = record.run;
  if (exit.cause == Exit::Cause::kWithdrawn) return "it goes to the back of the queue";
  if (scheduling.disable_retries() || spec::HasTerminals(record.job)) return std::nullopt;
  if (exit.cause == Exit::Cause::kPreempted && run.preemptions() < kMaxPreemptions) {
    run.set_preemptions(run.preemptions() + 1);
    return Format("preemption {} of {}", run.preemptions(), kMaxPreemptions);
  }
  if (exit.Interrupted() && scheduling.restart_job_on_worker_restart() &&
      run.worker_restarts() < kMaxWorkerRestarts) {
    run.set_worker_restarts(run.worker_restarts() + 1);
    return Format("restartJobOnWorkerRestart, {} of {}", run.worker_restarts(), kMaxWorkerRestarts);
  }
  const bool transient = exit.Crashed() || exit.Interrupted() || exit.cause == Exit::Cause::kLost;
  if (!transient || run.retries() >= kMaxRetries) return std::nullopt;
  run.set_retries(run.retries() + 1);
  return Format("retry {} of {}", run.retries(), kMaxRetries);
}

Step Decide(JobRecord& record, Verdict verdict, std::vector<logs::ServiceLine> lines = {}) {
  *record.run.mutable_verdict() = std::move(verdict);
  return {.changed = true, .lines = std::move(lines)};
}

std::optional<Step> Restart(JobRecord& record, const std::string& replica, const Exit& exit) {
  const std::optional<std::string> restart = ClaimRestart(record, exit);
  if (!restart) return std::nullopt;
  return Decide(
      record, MakeVerdict(kAnotherAttempt),
      {{.stream = LogStream::kWarning,
        .text = Format("{} {}; restarting the whole job ({}).{}{}", replica, exit.Describe(),
                       *restart, exit.detail.empty() ? "" : " ", exit.detail)}});
}

// An engine may take minutes to miss a node, and by then the peers have failed for want of it.
std::optional<Step> RestartForLostPeer(JobRecord& record, const Observation& seen) {
  for (const auto& [name, status] : seen.replicas) {
    const Exit::Cause cause = status.exit.cause;
    if ((cause == Exit::Cause::kLost || cause == Exit::Cause::kPreempted) && !status.stopped &&
        status.start_time != 0) {
      return Restart(record, name, status.exit);
    }
  }
  return std::nullopt;
}

Step Judge(JobRecord& record, const std::string& replica, const Exit& exit,
           const Evidence& evidence) {
  if (std::optional<Step> step = Restart(record, replica, exit)) return *std::move(step);
  const Status failure = FailureOf(replica, exit);
  if (exit.cause == Exit::Cause::kRefused)
    return Decide(record, MakeVerdict(vertex::JOB_STATE_FAILED, failure));
  const std::string attempts =
      record.run.attempt() > 1 ? Format(" This was attempt {}.", record.run.attempt()) : "";
  return Decide(record, MakeVerdict(vertex::JOB_STATE_FAILED,
                                    Status(failure.code(), Format("{}{}\n{}", MessageOf(failure),
                                                                  attempts, evidence(replica)))));
}

// All replicas have ended by now, so what happened to each is known.
Step JudgeFailure(JobRecord& record, const Observation& seen, const ReplicaObservation& failed,
                  const Evidence& evidence) {
  const Exit& exit = failed.status.exit;
  const bool may_be_a_consequence =
      seen.replicas.size() > 1 &&
      (exit.cause == Exit::Cause::kExited || exit.cause == Exit::Cause::kSignalled);
  if (may_be_a_consequence) {
    if (const auto killed = KilledPeer(record.job, seen, failed))
      return Judge(record, killed->first, killed->second, evidence);
    if (std::optional<Step> step = RestartForLostPeer(record, seen)) return *std::move(step);
  }
  return Judge(record, failed.name, exit, evidence);
}

void SetState(vertex::CustomJob& job, vertex::JobState state, Nanos now) {
  job.set_state(state);
  *job.mutable_update_time() = resource::ToTimestamp(now);
}

// The job runs once every replica has started.
std::optional<Step> NoteStart(JobRecord& record, const Observation& seen, Nanos now) {
  if (seen.absent || record.run.attempt_seen()) return std::nullopt;
  Nanos last_start = 0;
  for (const ReplicaObservation& replica : seen.replicas) {
    if (replica.status.start_time == 0) return std::nullopt;
    last_start = std::max(last_start, replica.status.start_time);
  }
  record.run.set_attempt_seen(true);
  if (!record.job.has_start_time()) {
    *record.job.mutable_start_time() = resource::ToTimestamp(last_start);
  } else if (record.job.state() != vertex::JOB_STATE_PENDING) {
    return Step{.changed = true};
  }
  if (record.job.state() == vertex::JOB_STATE_PENDING)
    SetState(record.job, vertex::JOB_STATE_RUNNING, now);
  return Step{.changed = true, .lines = {{.text = "Job is running."}}};
}

Step AwaitVerdict(JobRecord& record, const Observation& seen, Nanos now, const Evidence& evidence) {
  const bool all_ended = std::ranges::all_of(seen.replicas, ReplicaHasEnded);
  const ReplicaObservation* decisive = DecisiveExit(record.job, seen);
  if (decisive != nullptr && ReplicaHasEnded(*decisive)) {
    if (decisive->status.exit.Succeeded())
      return Decide(record, MakeVerdict(vertex::JOB_STATE_SUCCEEDED));
    return all_ended ? JudgeFailure(record, seen, *decisive, evidence)
                     : Step{.action = Action::kStop};
  }
  // One that is still being cleared away is waited for: it may yet restart, and its log is not
  // whole. A primary that succeeded in time does not lose by the time that its files take to save.
  if (decisive != nullptr && decisive->status.exit.Succeeded()) return {};
  if (std::ranges::any_of(seen.replicas,
                          [](const auto& replica) { return replica.status.timed_out; }))
    return Decide(record, TimeoutVerdict(record.job));
  if (std::optional<Verdict> verdict = Interruption(record, now))
    return Decide(record, *std::move(verdict));
  if (all_ended && (!seen.absent || record.run.attempt_seen())) {
    return Judge(record, "workerpool0-0",
                 {.cause = Exit::Cause::kLost, .detail = "No record tells how its attempt ended."},
                 evidence);
  }
  if (record.run.gives_way() && decisive == nullptr) {
    return Decide(record, MakeVerdict(kAnotherAttempt),
                  {{.stream = LogStream::kWarning,
                    .text = "Another job needs this spot job's room, so it is being stopped."}});
  }
  const bool to_start = seen.absent && record.run.attempt() > 0;
  return {.action = to_start ? Action::kStart : Action::kNone,
          .deadline = std::min(DeadlineOf(record.job, record.run), WaitDeadlineOf(record))};
}

// It can, between the decision that it must give way and the signal.
bool SucceededMeanwhile(const JobRecord& record, const Observation& seen) {
  const ReplicaObservation* decisive = DecisiveExit(record.job, seen);
  return record.run.gives_way() && decisive != nullptr && decisive->status.exit.Succeeded();
}

Step PrepareNextAttempt(JobRecord& record, Nanos now) {
  JobRun& run = record.run;
  run.clear_verdict();
  run.set_attempt_seen(false);
  if (!run.gives_way()) {
    run.set_attempt(run.attempt() + 1);
    return {.changed = true};
  }
  run.clear_gives_way();
  run.clear_gpus();
  run.set_is_requeued(true);
  run.set_requeue_nanos(now);
  SetState(record.job, vertex::JOB_STATE_QUEUED, now);
  return {.changed = true, .lines = {{.text = "Job is queued again, and keeps its files."}}};
}

Nanos LastEndOf(const Observation& seen) {
  Nanos last = 0;
  for (const ReplicaObservation& replica : seen.replicas)
    last = std::max(last, replica.status.end_time);
  return last;
}

Step CarryOutVerdict(JobRecord& record, const Observation& seen, Nanos now) {
  const auto running = std::ranges::find_if_not(seen.replicas, ReplicaHasEnded);
  if (running != seen.replicas.end()) {
    // Reducers come last, and never end by themselves.
    const bool only_reducers = IsReducer(record.job, *running);
    const bool may_finish = record.run.verdict().state() == vertex::JOB_STATE_SUCCEEDED &&
                            !only_reducers && record.job.state() != vertex::JOB_STATE_CANCELLING;
    const Nanos stop_time = may_finish ? seen.replicas.front().status.end_time + kTimeToFinish : 0;
    return now < stop_time ? Step{.deadline = stop_time} : Step{.action = Action::kStop};
  }
  const JobRun::Verdict& verdict = record.run.verdict();
  if (verdict.state() != kAnotherAttempt) {
    // The primary can succeed before the last of the others has started.
    if (verdict.state() == vertex::JOB_STATE_SUCCEEDED && !record.job.has_start_time() &&
        !seen.absent)
      *record.job.mutable_start_time() =
          resource::ToTimestamp(seen.replicas.front().status.start_time);
    Step step = Finish(record, now);
    // The service may have been away at the time.
    if (const Nanos end = LastEndOf(seen); end != 0) {
      *record.job.mutable_end_time() = resource::ToTimestamp(
          std::max(std::min(end, now), resource::FromTimestamp(record.job.start_time())));
    }
    return step;
  }
  if (SucceededMeanwhile(record, seen))
    return Decide(record, MakeVerdict(vertex::JOB_STATE_SUCCEEDED));
  if (std::optional<Verdict> interruption = Interruption(record, now))
    return Decide(record, *std::move(interruption));
  if (!seen.absent) return {.action = Action::kRemove};
  return PrepareNextAttempt(record, now);
}

}  // namespace

Verdict MakeVerdict(vertex::JobState state, const Status& error) {
  Verdict verdict;
  verdict.set_state(state);
  if (!error.ok()) {
    verdict.mutable_error()->set_code(error.raw_code());
    verdict.mutable_error()->set_message(ToUtf8(MessageOf(error)));
  }
  return verdict;
}

Verdict CancelledVerdict() {
  // Prefect's worker and Google's NAS client take any other message for a failure.
  return MakeVerdict(vertex::JOB_STATE_CANCELLED, absl::CancelledError("CANCELED"));
}

std::vector<logs::ServiceLine> LastLines(const Verdict& verdict) {
  if (!verdict.has_error()) return {{.text = "Job completed successfully."}};
  const bool failed = verdict.state() == vertex::JOB_STATE_FAILED;
  const LogStream stream = failed ? LogStream::kError : LogStream::kInfo;
  return {{.stream = stream, .text = std::string(Cut(verdict.error().message(), "\n").first)},
          {.stream = stream, .text = failed ? "Job failed." : "Job cancelled."}};
}

Step Advance(JobRecord& record, const Observation& seen, Nanos now, const Evidence& evidence) {
  if (spec::HasEnded(record.job.state()))
    return {.action = seen.absent ? Action::kForget : Action::kRemove};
  if (record.job.state() == vertex::JOB_STATE_QUEUED) return {.deadline = now};
  if (std::optional<Step> step = NoteStart(record, seen, now)) return *std::move(step);
  return record.run.has_verdict() ? CarryOutVerdict(record, seen, now)
                                  : AwaitVerdict(record, seen, now, evidence);
}

Step Admit(JobRecord& record, const Strings& gpus, const Strings& notices, Nanos now) {
  JobRun& run = record.run;
  if (run.is_requeued() && record.job.has_start_time())
    run.set_away_nanos(run.away_nanos() + std::max<Nanos>(now - run.requeue_nanos(), 0));
  run.clear_is_requeued();
  run.set_admit_nanos(now);
  run.set_attempt(run.attempt() + 1);
  run.mutable_gpus()->Assign(gpus.begin(), gpus.end());
  SetState(record.job, vertex::JOB_STATE_PENDING, now);
  Step step{.changed = true, .lines = {{.text = "Job is preparing."}}};
  for (const std::string& notice : notices)
    step.lines.push_back({.stream = LogStream::kWarning, .text = notice});
  return step;
}

Step GiveUp(JobRecord& record, Nanos now) {
  *record.run.mutable_verdict() = WaitVerdict(record.job);
  return Finish(record, now);
}

Step Abandon(JobRecord& record, const Status& reason) {
  return Decide(record, MakeVerdict(vertex::JOB_STATE_FAILED, reason));
}

Step Finish(JobRecord& record, Nanos now) {
  const Verdict& verdict = record.run.verdict();
  SetState(record.job, verdict.state(), now);
  *record.job.mutable_end_time() = record.job.update_time();
  if (verdict.has_error()) *record.job.mutable_error() = verdict.error();
  return {.changed = true, .lines = LastLines(verdict)};
}

Nanos TimeoutOf(const vertex::CustomJob& job) {
  return LimitOf(job.job_spec().scheduling().timeout());
}

Nanos DeadlineOf(const vertex::CustomJob& job, const JobRun& run) {
  if (!job.has_start_time() || TimeoutOf(job) == kNever) return kNever;
  return resource::FromTimestamp(job.start_time()) + run.away_nanos() + TimeoutOf(job);
}

Nanos MaxWaitOf(const vertex::CustomJob& job) {
  return LimitOf(job.job_spec().scheduling().max_wait_duration());
}

Nanos WaitDeadlineOf(const JobRecord& record) {
  if (record.job.has_start_time() || record.run.requeue_nanos() != 0) return kNever;
  return scheduler::EndOf(resource::FromTimestamp(record.job.create_time()), MaxWaitOf(record.job));
}

int RestartsInPlace(const vertex::Scheduling& scheduling) {
  return scheduling.disable_retries() || scheduling.restart_job_on_worker_restart()
             ? 0
             : kMaxWorkerRestarts;
}

}  // namespace shunter::jobs
