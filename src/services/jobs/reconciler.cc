#include "services/jobs/reconciler.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "api/resource/fields.h"
#include "api/store/entries.h"
#include "base/file.h"
#include "services/jobs/roster.h"
#include "services/jobs/stored_jobs.h"

namespace shunter::jobs {
namespace {

constexpr std::string_view kRuns = "jobRuns";
// Events drive the passes. This is for one that was missed.
constexpr Nanos kLongestSleep = 3 * kSecond;
// It also bounds how many jobs one pass starts, and so how long a cancel waits.
constexpr size_t kHeadOfQueue = 32;

std::string IdOf(const JobRecord& record) { return BaseName(record.run.name()); }

// What the service's log calls a job.
std::string LabelOf(const JobRecord& record) { return "Job " + IdOf(record); }

std::string CurrentAttempt(const JobRecord& record) {
  return AttemptIdOf(IdOf(record), record.run.attempt());
}

bool HasEnded(const JobRecord& record) { return spec::HasEnded(record.job.state()); }

Status Put(store::Transaction& transaction, const JobRecord& record) {
  RETURN_IF_ERROR(transaction.Put(record.job));
  return transaction.Put(record.run);
}

// The error of a single job is logged, and is not that of the pass.
Status IfOfWholeStore(const Status& status) {
  return store::AffectsWholeStore(status) ? status : OkStatus();
}

}  // namespace

std::string RunNameOf(std::string_view job_id) { return Format("{}/{}", kRuns, job_id); }

void Reconciler::Start(int64_t last_held) {
  last_held_ = last_held;
  {
    const MutexLock lock(live_mutex_);
    // If this fails, the passes repeat it and report why.
    Scan().IgnoreError();
    found_by_late_scan_.clear();
  }
  thread_.Start([this] { return RunOnce(); }, kPauseAfterError);
}

Status Reconciler::Scan() {
  if (has_scanned_) return OkStatus();
  live_.clear();
  backlog_.clear();
  RETURN_IF_ERROR(parts_.store->Read([this](const store::Snapshot& snapshot) {
    live_mutex_.AssumeHeld();
    ASSIGN_OR_RETURN(const auto runs,
                     store::EntriesIn(snapshot, {.collection = std::string(kRuns)}));
    for (const auto& [name, position] : runs) {
      const StatusOr<JobRun> run = snapshot.Get<JobRun>(name);
      if (position <= last_held_) {
        held_.insert(BaseName(name));
      } else if (run.ok() && !run->job().empty() && run->attempt() == 0 && !run->has_verdict()) {
        backlog_.push_back(BaseName(name));
      } else {
        ASSIGN_OR_RETURN(live_.emplace_back(), LoadJob(snapshot, name, *parts_.executor));
      }
    }
    for (const store::Entry& run : runs) found_by_late_scan_.insert(BaseName(run.name));
    return OkStatus();
  }));
  has_scanned_ = true;
  PublishCounts();
  return OkStatus();
}

Status Reconciler::Submit(std::vector<JobRecord> records,
                          const std::function<Status(store::Transaction&)>& also) {
  RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
    for (const JobRecord& record : records) {
      RETURN_IF_ERROR(Put(transaction, record));
      RETURN_IF_ERROR(parts_.on_storing(transaction, record.job));
    }
    return also ? also(transaction) : OkStatus();
  }));
  if (records.empty()) return OkStatus();
  for (const JobRecord& record : records) parts_.events->PublishStored(record.job);
  const MutexLock lock(submitted_mutex_);
  std::ranges::move(records, std::back_inserter(submitted_));
  parts_.wake->Notify();
  return OkStatus();
}

Status Reconciler::Cancel(const std::string& job_name) {
  const MutexLock lock(live_mutex_);
  RETURN_IF_ERROR(Scan());
  TakeSubmissions();
  const std::string id = JobName(job_name).id;
  const auto waiting = std::ranges::find(backlog_, id);
  const bool was_not_loaded = waiting != backlog_.end() || held_.contains(id);
  if (was_not_loaded) RETURN_IF_ERROR(Load(id));
  const auto live = std::ranges::find(live_, id, IdOf);
  if (live == live_.end()) {
    ASSIGN_OR_RETURN(const auto job, parts_.store->Get<vertex::CustomJob>(job_name));
    return spec::HasEnded(job.state()) ? OkStatus()
                                       : Unavailable("The job is still being created. Try again.");
  }
  std::vector<Change> changes = {{.live = live, .record = *live}};
  changes[0].step.changed = !HasEnded(*live);
  changes[0].record.job.set_state(vertex::JOB_STATE_CANCELLING);
  *changes[0].record.job.mutable_update_time() = resource::ToTimestamp(NowNanos());
  // By this the next service knows, without reading the job, that it has left the queue.
  if (live->run.attempt() == 0) *changes[0].record.run.mutable_verdict() = CancelledVerdict();
  Status stored = Commit(changes);
  if (stored.ok()) {
    if (waiting != backlog_.end()) backlog_.erase(waiting);
    held_.erase(id);
  } else if (was_not_loaded) {
    live_.erase(live);
  }
  PublishCounts();
  parts_.wake->Notify();
  return stored;
}

size_t Reconciler::LiveJobCount() {
  size_t live = 0;
  for (const auto& [state, count] : CountByState()) live += spec::HasEnded(state) ? 0 : count;
  return live;
}

std::map<vertex::JobState, int64_t> Reconciler::CountByState() {
  const MutexLock lock(submitted_mutex_);
  std::map<vertex::JobState, int64_t> counts = counts_;
  for (const JobRecord& record : submitted_) ++counts[record.job.state()];
  return counts;
}

StatusOr<Nanos> Reconciler::RunOnce() {
  const MutexLock lock(live_mutex_);
  RETURN_IF_ERROR(Scan());
  TakeSubmissions();
  Status status = RefillHeadOfQueue();
  if (live_.empty() && status.ok()) return kNever;
  status.Update(IfOfWholeStore(AdmitQueued()));

  const Nanos now = NowNanos();
  Nanos next = now + kLongestSleep;
  std::vector<Change> changes;
  for (auto live = live_.begin(); live != live_.end(); ++live, thread_.NoteProgress()) {
    if (live->job.state() == vertex::JOB_STATE_QUEUED || failures_.IsPaused(LabelOf(*live)))
      continue;
    Change change{.live = live, .record = *live};
    const Status decided = CatchExceptions([&] { return Decide(change, now); });
    failures_.Note(LabelOf(*live), decided);
    if (!decided.ok()) continue;
    next = std::min(next, change.step.deadline);
    if (change.step.changed || change.step.action != Action::kNone)
      changes.push_back(std::move(change));
  }
  status.Update(IfOfWholeStore(Commit(changes)));
  if (!backlog_.empty() && CountAtHeadOfQueue() == 0) next = now;
  std::vector<Change> ended;
  for (Change& change : changes) {
    // An ended job frees room in the queue.
    if (change.step.changed) next = now;
    if (!Act(change.live, change.step.action)) continue;
    if (change.step.action == Action::kForget) {
      ended.push_back(std::move(change));
    } else {
      next = now;
    }
  }
  if (Forget(std::move(ended))) next = now;
  RETURN_IF_ERROR(status);
  return next;
}

Status Reconciler::Decide(Change& change, Nanos now) const {
  const JobRecord& before = *change.live;
  std::vector<executor::Observation> seen(1);
  if (const executor::AttemptId id = CurrentAttempt(before); before.run.attempt() > 0) {
    ASSIGN_OR_RETURN(seen, parts_.executor->Observe({&id, 1}));
  }
  const Evidence evidence = [&](const std::string& replica) { return EvidenceOf(before, replica); };
  Step step = Advance(change.record, seen.at(0), now, evidence);
  for (; step.changed; step = Advance(change.record, seen.at(0), now, evidence)) {
    change.step.changed = true;
    std::ranges::move(step.lines, std::back_inserter(change.step.lines));
  }
  change.step.action = step.action;
  change.step.deadline = step.deadline;
  // A crash may have cut its removal short, leaving too little to be observed.
  if (change.record.run.attempt() != before.run.attempt())
    LogIfError(parts_.executor->Remove(CurrentAttempt(before)));
  return OkStatus();
}

void Reconciler::TakeSubmissions() {
  const MutexLock lock(submitted_mutex_);
  size_t at_head = submitted_.empty() ? 0 : CountAtHeadOfQueue();
  for (JobRecord& record : std::exchange(submitted_, {})) {
    if (found_by_late_scan_.erase(IdOf(record)) > 0) continue;
    ++counts_[record.job.state()];
    if (HasEnded(record)) ++ended_[record.job.state()];
    if (record.run.has_verdict() || (backlog_.empty() && ++at_head <= kHeadOfQueue)) {
      live_.push_back(std::move(record));
    } else {
      backlog_.push_back(IdOf(record));
    }
  }
}

void Reconciler::PublishCounts() {
  std::map<vertex::JobState, int64_t> counts = ended_;
  counts[vertex::JOB_STATE_QUEUED] = std::ssize(backlog_);
  for (const JobRecord& record : live_) {
    if (!HasEnded(record)) ++counts[record.job.state()];
  }
  is_clearing_ = std::ranges::any_of(live_, HasEnded);
  const MutexLock lock(submitted_mutex_);
  counts_ = std::move(counts);
}

size_t Reconciler::CountAtHeadOfQueue() const {
  return std::ranges::count(live_, vertex::JOB_STATE_QUEUED,
                            [](const JobRecord& record) { return record.job.state(); });
}

Status Reconciler::Load(const std::string& id) {
  return parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(JobRecord record, LoadJob(snapshot, RunNameOf(id), *parts_.executor));
    live_mutex_.AssumeHeld();
    live_.push_back(std::move(record));
    return OkStatus();
  });
}

Status Reconciler::RefillHeadOfQueue() {
  for (size_t at_head = CountAtHeadOfQueue(); at_head < kHeadOfQueue && !backlog_.empty();
       ++at_head) {
    const Status loaded = Load(backlog_.front());
    if (!absl::IsNotFound(loaded)) RETURN_IF_ERROR(loaded);
    backlog_.pop_front();
  }
  return OkStatus();
}

Status Reconciler::AdmitQueued() {
  std::vector<scheduler::Grant> held;
  std::vector<scheduler::Demand> demands;
  std::vector<std::list<JobRecord>::iterator> queue;
  for (auto live = live_.begin(); live != live_.end(); ++live) {
    const scheduler::Demand demand = DemandOf(live->job.job_spec());
    if (live->job.state() == vertex::JOB_STATE_QUEUED) {
      if (failures_.IsPaused(LabelOf(*live))) continue;
      demands.push_back(demand);
      queue.push_back(live);
    } else if (live->run.attempt() > 0 && !HasEnded(*live)) {
      held.push_back({.replicas = demand.replicas,
                      .gpus = {live->run.gpus().begin(), live->run.gpus().end()}});
    }
  }
  std::vector<Change> changes;
  for (const scheduler::Grant& grant :
       scheduler::Admit(parts_.machine->Capacity(), held, demands)) {
    Change change{.live = queue[changes.size()], .record = *queue[changes.size()]};
    change.step =
        Admit(change.record, grant.gpus, parts_.machine->NoticesFor(change.record.job), NowNanos());
    changes.push_back(std::move(change));
  }
  Status stored = Commit(changes);
  // What a job could not take is offered to those behind it.
  if (!stored.ok() && !store::AffectsWholeStore(stored)) parts_.wake->Notify();
  return stored;
}

Status Reconciler::Commit(std::vector<Change>& changes) {
  const auto is_changed = [](const Change& change) { return change.step.changed; };
  if (std::ranges::none_of(changes, is_changed)) return OkStatus();
  // The lines come first, so whoever sees that a job has ended can read its whole log.
  for (Change& change : changes | std::views::filter(is_changed)) {
    parts_.planner->SetWebAccessUris(change.record.job);
    LogIfError(logs::AppendServiceLines(parts_.paths->LogFolderOf(change.record.job.name()),
                                        change.step.lines));
  }
  Status stored = WriteEach(changes, [](store::Transaction& transaction, const Change& change) {
    return change.step.changed ? Put(transaction, change.record) : OkStatus();
  });
  for (Change& change : changes | std::views::filter(is_changed)) {
    if (HasEnded(change.record) && !HasEnded(*change.live)) {
      ++ended_[change.record.job.state()];
      parts_.secrets->Forget(change.record.job.name());
    }
    *change.live = std::move(change.record);
  }
  PublishCounts();
  for (const Change& change : changes | std::views::filter(is_changed))
    parts_.events->PublishChanged(change.live->job);
  return stored;
}

Status Reconciler::WriteEach(
    std::vector<Change>& changes,
    const std::function<Status(store::Transaction&, const Change&)>& write) {
  const auto commit = [&](std::span<const Change> some) {
    return parts_.store->WriteUrgently([&](store::Transaction& transaction) {
      for (const Change& change : some) RETURN_IF_ERROR(write(transaction, change));
      return OkStatus();
    });
  };
  Status together = commit(changes);
  if (store::AffectsWholeStore(together)) changes.clear();
  if (together.ok() || changes.empty()) return together;
  Status first;
  std::erase_if(changes, [&](const Change& change) {
    live_mutex_.AssumeHeld();
    const Status alone = commit({&change, 1});
    failures_.Note(LabelOf(*change.live), alone);
    first.Update(alone);
    return !alone.ok();
  });
  return first;
}

bool Reconciler::Act(std::list<JobRecord>::iterator live, Action action) {
  if (action == Action::kNone) return false;
  thread_.NoteProgress();
  const executor::AttemptId attempt = CurrentAttempt(*live);
  Status status = CatchExceptions([&] {
    if (action == Action::kStart) return StartAttempt(*live);
    if (action == Action::kStop) return parts_.executor->Stop(attempt, parts_.stop_grace);
    // Also before a job is forgotten: a crash can leave too little in a folder to be observed.
    return parts_.executor->Remove(attempt);
  });
  if (action == Action::kStart) {
    if (status.ok()) return false;
    std::vector<Change> changes = {{.live = live, .record = *live}};
    changes[0].step = Abandon(changes[0].record, status);
    status = Commit(changes);
  } else if (action != Action::kStop && absl::IsFailedPrecondition(status)) {
    return false;  // Its last process will wake us.
  }
  failures_.Note(LabelOf(*live), status);
  return status.ok() && action != Action::kStop;
}

bool Reconciler::Forget(std::vector<Change> ended) {
  if (ended.empty()) return false;
  LogIfError(
      IfOfWholeStore(WriteEach(ended, [](store::Transaction& transaction, const Change& change) {
        return transaction.Delete(change.live->run.name());
      })));
  for (const Change& change : ended) {
    failures_.Forget(LabelOf(*change.live));
    live_.erase(change.live);
  }
  PublishCounts();
  return !ended.empty();
}

Status Reconciler::StartAttempt(const JobRecord& record) const {
  JobRun run = record.run;
  RETURN_IF_ERROR(parts_.secrets->Restore(record.job, *run.mutable_host_environment()));
  ASSIGN_OR_RETURN(const node::Gang gang, parts_.planner->Plan(record.job, run));
  return parts_.executor->Start(CurrentAttempt(record), gang);
}

std::string Reconciler::EvidenceOf(const JobRecord& record, const std::string& replica) const {
  constexpr size_t kMaxLines = 20;
  constexpr size_t kMaxBytes = 2048;
  std::string evidence;
  for (const Member& member : RosterOf(record.job.job_spec())) {
    if (member.Name() != replica) continue;
    const std::string command =
        ShellCommand(spec::CommandOf(record.job.job_spec().worker_pool_specs(member.pool)));
    evidence = Format("Command: {}{}", command.substr(0, 2 * kMaxBytes),
                      command.size() > 2 * kMaxBytes ? "..." : "");
  }
  const std::string log = Format("{}/{}", parts_.paths->LogFolderOf(record.job.name()),
                                 node::LogFileName(CurrentAttempt(record), replica));
  const Strings lines = logs::LastOutput(log, kMaxLines, kMaxBytes);
  return evidence +
         (lines.empty() ? "\nIt wrote no output." : "\nLast lines:\n  " + Join(lines, "\n  "));
}

}  // namespace shunter::jobs
