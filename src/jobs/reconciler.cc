#include "jobs/reconciler.h"

#include <algorithm>

#include "base/file.h"
#include "jobs/roster.h"
#include "resource/fields.h"

namespace shunter::jobs {
namespace {

constexpr std::string_view kRuns = "jobRuns";
// Events drive the passes. This is for one that was missed, and for trying again after an error.
constexpr Nanos kLongestSleep = 3 * kSecond;
// It also bounds how many jobs one pass starts, and so how long a cancel waits.
constexpr size_t kHeadOfQueue = 32;

std::string CurrentAttempt(const JobRecord& record) {
  return AttemptIdOf(JobName(record.run.job()).id, record.run.attempt());
}

bool HasEnded(const JobRecord& record) { return spec::HasEnded(record.job.state()); }

Status Put(store::Transaction& transaction, const JobRecord& record) {
  RETURN_IF_ERROR(transaction.Put(record.job));
  return transaction.Put(record.run);
}

}  // namespace

std::string RunNameOf(std::string_view job_id) { return Format("{}/{}", kRuns, job_id); }

Status Reconciler::Start() {
  RETURN_IF_ERROR(parts_.store->Read([this](const store::Snapshot& snapshot) {
    JobRun run;
    Status loaded;
    const store::Range runs{.collection = std::string(kRuns), .oldest_first = true};
    RETURN_IF_ERROR(snapshot.Scan(runs, run, [&](int64_t /*position*/) {
      if (run.attempt() == 0 && !run.has_verdict()) {
        backlog_.push_back(BaseName(run.name()));
      } else {
        loaded = Load(run, snapshot);
      }
      return loaded.ok();
    }));
    return loaded;
  }));
  thread_.Start([this] { return RunOnce(); }, kLongestSleep);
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
  for (const JobRecord& record : records) parts_.on_stored(record.job);
  const std::scoped_lock lock(submitted_mutex_);
  std::ranges::move(records, std::back_inserter(submitted_));
  parts_.wake->Notify();
  return OkStatus();
}

Status Reconciler::Cancel(const std::string& job_name) {
  const std::scoped_lock lock(live_mutex_);
  TakeSubmissions();
  const std::string id = JobName(job_name).id;
  const auto waiting = std::ranges::find(backlog_, id);
  const bool was_in_backlog = waiting != backlog_.end();
  const auto place = waiting - backlog_.begin();
  if (was_in_backlog) RETURN_IF_ERROR(LoadFromBacklog(waiting));
  const auto live =
      std::ranges::find(live_, job_name, [](const JobRecord& record) { return record.job.name(); });
  if (live == live_.end()) {
    ASSIGN_OR_RETURN(const auto job, parts_.store->Get<vertex::CustomJob>(job_name));
    return spec::HasEnded(job.state()) ? OkStatus()
                                       : Unavailable("The job is still being created. Try again.");
  }
  if (HasEnded(*live)) return OkStatus();
  std::vector<Change> changes = {{.live = live, .record = *live}};
  changes[0].record.job.set_state(vertex::JOB_STATE_CANCELLING);
  *changes[0].record.job.mutable_update_time() = resource::ToTimestamp(NowNanos());
  // By this the next service knows, without reading the job, that it has left the queue.
  if (live->run.attempt() == 0) *changes[0].record.run.mutable_verdict() = CancelledVerdict();
  Status stored = Commit(changes);
  if (!stored.ok() && was_in_backlog) {
    live_.erase(live);
    backlog_.insert(backlog_.begin() + place, id);
  }
  parts_.wake->Notify();
  return stored;
}

size_t Reconciler::LiveJobCount() {
  const std::scoped_lock lock(live_mutex_);
  TakeSubmissions();
  return backlog_.size() + live_.size() - std::ranges::count_if(live_, HasEnded);
}

std::map<vertex::JobState, int64_t> Reconciler::CountByState() {
  const std::scoped_lock lock(live_mutex_);
  TakeSubmissions();
  std::map<vertex::JobState, int64_t> counts = ended_;
  if (!backlog_.empty()) counts[vertex::JOB_STATE_QUEUED] = std::ssize(backlog_);
  for (const JobRecord& record : live_) {
    if (!HasEnded(record)) ++counts[record.job.state()];
  }
  return counts;
}

StatusOr<Nanos> Reconciler::RunOnce() {
  const std::scoped_lock lock(live_mutex_);
  TakeSubmissions();
  RETURN_IF_ERROR(RefillHeadOfQueue());
  if (live_.empty()) return kNever;
  RETURN_IF_ERROR(AdmitQueued());
  ASSIGN_OR_RETURN(const std::vector<executor::Observation> observations, ObserveAll());

  const Nanos now = NowNanos();
  Nanos next = now + kLongestSleep;
  std::vector<Change> changes;
  std::vector<std::pair<std::list<JobRecord>::iterator, Action>> actions;
  auto seen = observations.begin();
  for (auto live = live_.begin(); live != live_.end(); ++live, ++seen) {
    if (live->job.state() == vertex::JOB_STATE_QUEUED) continue;
    // All the steps that this one observation allows go into one commit.
    Change change{.live = live, .record = *live};
    const Evidence evidence = [&](const std::string& replica) {
      return EvidenceOf(*live, replica);
    };
    Step step = Advance(change.record, *seen, now, evidence);
    for (; step.changed; step = Advance(change.record, *seen, now, evidence)) {
      change.step.changed = true;
      std::ranges::move(step.lines, std::back_inserter(change.step.lines));
    }
    // A crash may have cut its removal short, leaving too little to be observed.
    if (change.record.run.attempt() != live->run.attempt())
      LogIfError(parts_.executor->Remove(CurrentAttempt(*live)));
    next = std::min(next, step.deadline);
    if (step.action != Action::kNone) actions.emplace_back(live, step.action);
    if (change.step.changed) changes.push_back(std::move(change));
  }
  RETURN_IF_ERROR(Commit(changes));
  // An ended job frees room in the queue.
  if (!changes.empty() || (!backlog_.empty() && CountAtHeadOfQueue() == 0)) next = now;
  std::vector<std::list<JobRecord>::iterator> ended;
  for (const auto& [live, action] : actions) {
    if (!Act(live, action)) continue;
    if (action == Action::kForget) {
      ended.push_back(live);
    } else {
      next = now;
    }
  }
  return Forget(ended) ? now : next;
}

void Reconciler::TakeSubmissions() {
  const std::scoped_lock lock(submitted_mutex_);
  size_t at_head = submitted_.empty() ? 0 : CountAtHeadOfQueue();
  for (JobRecord& record : std::exchange(submitted_, {})) {
    if (HasEnded(record)) ++ended_[record.job.state()];
    if (record.run.has_verdict() || (backlog_.empty() && ++at_head <= kHeadOfQueue)) {
      live_.push_back(std::move(record));
    } else {
      backlog_.push_back(BaseName(record.run.name()));
    }
  }
}

size_t Reconciler::CountAtHeadOfQueue() const {
  return std::ranges::count(live_, vertex::JOB_STATE_QUEUED,
                            [](const JobRecord& record) { return record.job.state(); });
}

Status Reconciler::Load(const JobRun& run, const store::Snapshot& snapshot) {
  JobRecord record{.run = run};
  Status loaded = snapshot.Load(run.job(), record.job);
  if (!loaded.ok() && !absl::IsNotFound(loaded)) return loaded;
  // Deleted just after its end: only its attempt is left to clear away.
  if (!loaded.ok()) record.job.set_state(vertex::JOB_STATE_CANCELLED);
  live_.push_back(std::move(record));
  return OkStatus();
}

Status Reconciler::LoadFromBacklog(const std::deque<std::string>::iterator& id) {
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const auto run, snapshot.Get<JobRun>(RunNameOf(*id)));
    return Load(run, snapshot);
  }));
  backlog_.erase(id);
  return OkStatus();
}

Status Reconciler::RefillHeadOfQueue() {
  for (size_t at_head = CountAtHeadOfQueue(); at_head < kHeadOfQueue && !backlog_.empty();
       ++at_head)
    RETURN_IF_ERROR(LoadFromBacklog(backlog_.begin()));
  return OkStatus();
}

Status Reconciler::AdmitQueued() {
  std::vector<scheduler::Grant> held;
  std::vector<scheduler::Demand> demands;
  std::vector<std::list<JobRecord>::iterator> queue;
  for (auto live = live_.begin(); live != live_.end(); ++live) {
    const scheduler::Demand demand = DemandOf(live->job.job_spec());
    if (live->job.state() == vertex::JOB_STATE_QUEUED) {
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
  return Commit(changes);
}

StatusOr<std::vector<executor::Observation>> Reconciler::ObserveAll() {
  std::vector<executor::AttemptId> ids;
  for (const JobRecord& record : live_) {
    if (record.run.attempt() > 0) ids.push_back(CurrentAttempt(record));
  }
  ASSIGN_OR_RETURN(std::vector<executor::Observation> found, parts_.executor->Observe(ids));
  std::vector<executor::Observation> all;
  all.reserve(live_.size());
  auto next = found.begin();
  for (const JobRecord& record : live_) {
    all.push_back(record.run.attempt() > 0 ? std::move(*next++) : executor::Observation());
  }
  return all;
}

Status Reconciler::Commit(std::vector<Change>& changes) {
  if (changes.empty()) return OkStatus();
  // The lines come first, so whoever sees that a job has ended can read its whole log.
  for (Change& change : changes) {
    parts_.planner->SetWebAccessUris(change.record.job);
    LogIfError(logs::AppendServiceLines(parts_.planner->LogFolderOf(change.record.job.name()),
                                        change.step.lines));
  }
  RETURN_IF_ERROR(parts_.store->WriteUrgently([&](store::Transaction& transaction) {
    for (const Change& change : changes) RETURN_IF_ERROR(Put(transaction, change.record));
    return OkStatus();
  }));
  for (Change& change : changes) {
    if (HasEnded(change.record) && !HasEnded(*change.live)) ++ended_[change.record.job.state()];
    *change.live = std::move(change.record);
    parts_.watcher->Touch(parts_.planner->LogFolderOf(change.live->job.name()));
  }
  return OkStatus();
}

bool Reconciler::Act(std::list<JobRecord>::iterator live, Action action) {
  Status status;
  if (action == Action::kStart) {
    const Status started = StartAttempt(*live);
    if (started.ok()) return false;
    std::vector<Change> changes = {{.live = live, .record = *live}};
    changes[0].step = Abandon(changes[0].record, started);
    status = Commit(changes);
  } else if (action == Action::kStop) {
    LogIfError(parts_.executor->Stop(CurrentAttempt(*live), parts_.stop_grace));
    return false;
  } else {
    // Also before a job is forgotten: a crash can leave too little in a folder to be observed.
    status = parts_.executor->Remove(CurrentAttempt(*live));
    if (absl::IsFailedPrecondition(status)) return false;  // Its last process will wake us.
  }
  LogIfError(status);
  return status.ok();
}

bool Reconciler::Forget(const std::vector<std::list<JobRecord>::iterator>& ended) {
  if (ended.empty()) return false;
  const Status status = parts_.store->WriteUrgently([&](store::Transaction& transaction) {
    for (const auto& live : ended) RETURN_IF_ERROR(transaction.Delete(live->run.name()));
    return OkStatus();
  });
  LogIfError(status);
  if (!status.ok()) return false;
  for (const auto& live : ended) live_.erase(live);
  return true;
}

Status Reconciler::StartAttempt(const JobRecord& record) const {
  ASSIGN_OR_RETURN(const executor::Gang gang, parts_.planner->Plan(record.job, record.run));
  return parts_.executor->Start(CurrentAttempt(record), gang);
}

std::string Reconciler::EvidenceOf(const JobRecord& record, const std::string& replica) const {
  constexpr size_t kMostLines = 20;
  constexpr size_t kMostBytes = 2048;
  std::string evidence;
  for (const Member& member : RosterOf(record.job.job_spec())) {
    if (member.Name() != replica) continue;
    const std::string command =
        ShellCommand(spec::CommandOf(record.job.job_spec().worker_pool_specs(member.pool)));
    evidence = Format("Command: {}{}", command.substr(0, 2 * kMostBytes),
                      command.size() > 2 * kMostBytes ? "..." : "");
  }
  const std::string log = Format("{}/{}", parts_.planner->LogFolderOf(record.job.name()),
                                 executor::LogFileName(CurrentAttempt(record), replica));
  const Strings lines = logs::LastOutput(log, kMostLines, kMostBytes);
  return evidence +
         (lines.empty() ? "\nIt wrote no output." : "\nLast lines:\n  " + Join(lines, "\n  "));
}

}  // namespace shunter::jobs
