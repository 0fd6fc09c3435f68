#include "executor/engine/engine_executor.h"

#include <algorithm>
#include <set>

#include "base/network_folders.h"
#include "node/supervisor/working_files.h"

namespace shunter::executor {
namespace {

using supervisor::LogStream;

constexpr int kWorkers = 6;
constexpr size_t kMaxReplicas = 1000;
// Statuses are read again after this long, in case a change was not reported. On a network file
// system none is.
constexpr Nanos kLongestReuse = kSecond;
constexpr Nanos kPauseInOutage = 2 * kSecond;
constexpr Nanos kPauseAtLimit = 15 * kSecond;
constexpr Nanos kPauseForExplanation = 500 * kMillisecond;
// How long after its time to be killed a replica may take to say that it has ended.
constexpr Nanos kTimeToDie = 10 * kSecond;

std::string OutageLine(const std::string& engine, const Status& outage) {
  return Format("{} does not answer. Nothing is lost: the job waits, or goes on running. {}",
                engine, MessageOf(outage));
}

}  // namespace

EngineExecutor::EngineExecutor(Options options, std::unique_ptr<Engine> engine, Watcher* watcher)
    : options_(std::move(options)),
      on_network_(!NetworkFileSystemOf(options_.attempts_folder).empty()),
      watcher_(watcher),
      engine_(std::move(engine)) {
  engine_->OnNews([this] {
    survey_wanted_ = true;
    news_.Notify();
  });
  threads_.emplace_back(&EngineExecutor::Watch, this);
  for (int i = 0; i < kWorkers; ++i) threads_.emplace_back(&EngineExecutor::Work, this);
}

EngineExecutor::~EngineExecutor() {
  quitting_ = true;
  // Once the lock has been free, no worker is between its look at the flag and its wait.
  mutex_.Lock();
  mutex_.Unlock();
  work_.NotifyAll();
  news_.Notify();
  for (std::thread& thread : threads_) thread.join();
}

Status EngineExecutor::Validate(const node::Gang& gang) const {
  if (gang.replicas.empty() || gang.replicas.size() > kMaxReplicas) {
    return InvalidArgument("A job has 1 to {} replicas; this one has {}.", kMaxReplicas,
                           gang.replicas.size());
  }
  return node::CheckReplicas(gang);
}

Status EngineExecutor::Start(const AttemptId& id, const node::Gang& gang) {
  RETURN_IF_ERROR(Validate(gang));
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const Attempt* known, Find(id));
  if (known != nullptr) return OkStatus();
  node::AttemptSpec spec{.engine = options_.engine,
                         .path = Format("{}/{}", options_.attempts_folder, id),
                         .create_time = NowNanos(),
                         .gang = gang,
                         .program = options_.supervisor_program,
                         .buckets_folder = options_.buckets_folder,
                         .environments_folder = options_.environments_folder,
                         .door_folder = options_.door_folder};
  engine_->Adapt(spec);
  RETURN_IF_ERROR(node::StoreAttemptSpec(spec));
  Attempt& attempt = Track(std::move(spec));
  for (const node::Mount& mount : gang.mounts) {
    attempt.record.Tell(LogStream::kWarning,
                        Format("/gcs/{0} is empty with this executor, so read gs://{0} with a "
                               "storage client.",
                               mount.bucket));
  }
  if (!outage_.ok()) attempt.record.Tell(LogStream::kWarning, OutageLine(engine_->Name(), outage_));
  work_.NotifyOne();
  return OkStatus();
}

StatusOr<std::vector<Observation>> EngineExecutor::Observe(std::span<const AttemptId> ids) {
  const MutexLock lock(mutex_);
  std::vector<Observation> observations;
  for (const AttemptId& id : ids) {
    ASSIGN_OR_RETURN(Attempt * attempt, Find(id));
    if (attempt == nullptr) {
      observations.emplace_back();
      continue;
    }
    const bool stale = attempt->placed && NowNanos() - attempt->read_at >= kLongestReuse;
    if (attempt->changed.exchange(false) || stale) {
      attempt->read_at = NowNanos();
      RETURN_IF_ERROR(attempt->record.Refresh());
      if (attempt->record.AwaitsExplanation()) news_.Notify();
      if (attempt->record.HasStarted() && !std::exchange(attempt->placed, true)) WakeWorkers();
    }
    observations.push_back(attempt->record.Observed());
  }
  return observations;
}

Status EngineExecutor::Stop(const AttemptId& id, Nanos grace) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(Attempt * attempt, Find(id));
  if (attempt == nullptr || attempt->record.HasEnded()) return OkStatus();
  Status status = attempt->record.Stop(grace);
  attempt->placed = true;
  if (NowNanos() - kTimeToDie > attempt->record.KillTime()) {
    status.Update(attempt->record.EndAll(Lost("It gave no sign of life when it was stopped.")));
  }
  if (attempt->record.HasEnded()) options_.on_change();
  return status;
}

Status EngineExecutor::Remove(const AttemptId& id) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(Attempt * attempt, Find(id));
  if (attempt == nullptr) return RemoveTree(Format("{}/{}", options_.attempts_folder, id));
  if (attempt->stage == Stage::kCleared) {
    std::erase_if(queue_, [&](const auto& entry) { return entry.second.get() == attempt; });
    attempts_.erase(id);
    return OkStatus();
  }
  RETURN_IF_ERROR(attempt->record.Refresh());
  if (attempt->record.HasEnded() && !std::exchange(attempt->to_remove, true)) WakeWorkers();
  return FailedPrecondition("{} still has the attempt {}.", engine_->Name(), id);
}

EngineExecutor::Health EngineExecutor::CheckHealth() {
  const MutexLock lock(mutex_);
  Health health{.calls = engine_->Calls(), .outage = outage_};
  for (const auto& [id, attempt] : attempts_) health.clearing += attempt->record.HasEnded() ? 1 : 0;
  return health;
}

EngineExecutor::Attempt& EngineExecutor::Track(node::AttemptSpec spec) {
  const auto attempt = std::make_shared<Attempt>(std::move(spec));
  const node::AttemptSpec& stored = attempt->record.Ordered();
  attempt->on_status =
      watcher_->OnFolderChange(stored.Folder().Statuses(), [this, &changed = attempt->changed] {
        changed = true;
        options_.on_change();
      });
  attempts_[stored.Id()] = attempt;
  queue_.emplace(stored.create_time, attempt);
  news_.Notify();
  return *attempt;
}

StatusOr<EngineExecutor::Attempt*> EngineExecutor::Find(const AttemptId& id) {
  if (const auto found = attempts_.find(id); found != attempts_.end()) return found->second.get();
  const node::AttemptFolder folder(Format("{}/{}", options_.attempts_folder, id));
  StatusOr<node::AttemptSpec> spec = node::LoadAttemptSpec(folder);
  if (absl::IsNotFound(spec.status())) return nullptr;
  RETURN_IF_ERROR(spec.status());
  Attempt& attempt = Track(*std::move(spec));
  attempt.offered = true;
  RETURN_IF_ERROR(attempt.record.Refresh());
  if (Exists(folder.Submitted()) || attempt.record.HasStarted()) attempt.stage = Stage::kSubmitted;
  survey_wanted_ = true;
  WakeWorkers();
  return &attempt;
}

void EngineExecutor::WakeWorkers() { work_.NotifyAll(); }

EngineExecutor::Pointer EngineExecutor::NextTask() {
  const Nanos now = NowNanos();
  std::set<std::string_view> closed_lanes;
  const bool may_submit = now >= next_submission_;
  for (const auto& [time, attempt] : queue_) {
    const node::AttemptSpec& spec = attempt->record.Ordered();
    if (attempt->to_remove && attempt->stage != Stage::kCleared && !attempt->busy &&
        now >= attempt->retry_time) {
      return attempt;
    }
    if (attempt->record.HasEnded() || attempt->record.KillTime() != kNever) continue;
    if (attempt->stage == Stage::kWaiting && !attempt->busy) {
      if (closed_lanes.contains(spec.lane)) {
        attempt->record.Tell(LogStream::kProgress,
                             "The job waits for an earlier one that needs the same nodes.");
        continue;
      }
      if (may_submit) return attempt;
    }
    if (!spec.lane.empty() && spec.gang.replicas.size() > 1 && !attempt->placed)
      closed_lanes.insert(spec.lane);
  }
  return nullptr;
}

void EngineExecutor::Work() {
  const MutexLock lock(mutex_);
  while (!quitting_) {
    const Pointer attempt = NextTask();
    if (attempt == nullptr) {
      work_.Wait(mutex_);
      continue;
    }
    attempt->busy = true;
    work_.NotifyOne();
    if (attempt->to_remove) {
      Release(*attempt);
    } else {
      Submit(*attempt);
    }
    attempt->busy = false;
  }
}

void EngineExecutor::Submit(Attempt& attempt) {
  const auto tell = [&](LogStream stream) {
    return [this, &attempt, stream](std::string_view text) {
      const MutexLock relock(mutex_);
      attempt.record.Tell(stream, text);
    };
  };
  const Submission submission{.repeated = std::exchange(attempt.offered, true),
                              .inform = tell(LogStream::kProgress),
                              .warn = tell(LogStream::kWarning),
                              .abandoned = [&] {
                                const MutexLock relock(mutex_);
                                return quitting_ || attempt.record.KillTime() != kNever;
                              }};
  const node::AttemptSpec& spec = attempt.record.Ordered();
  mutex_.Unlock();
  const Status status = engine_->Submit(spec, submission);
  if (status.ok()) LogIfError(WriteFile(spec.Folder().Submitted(), ""));
  mutex_.Lock();

  if (absl::IsCancelled(status)) return;
  NoteAnswer(status);
  if (absl::IsUnavailable(status)) {
    next_submission_ = NowNanos() + kPauseInOutage;
  } else if (absl::IsResourceExhausted(status)) {
    next_submission_ = NowNanos() + kPauseAtLimit;
    attempt.record.Tell(LogStream::kProgress,
                        Format("The job waits for room. {}", MessageOf(status)));
  } else if (status.ok()) {
    attempt.stage = Stage::kSubmitted;
  } else {
    LogIfError(attempt.record.EndAll(Refused(MessageOf(status))));
    options_.on_change();
  }
}

void EngineExecutor::Release(Attempt& attempt) {
  const node::AttemptSpec& spec = attempt.record.Ordered();
  const bool offered = attempt.offered;
  mutex_.Unlock();
  const Status released = offered ? engine_->Release(spec) : OkStatus();
  Status removed;
  // With an engine that is not installed any more, there is nothing to wait for.
  if (!absl::IsUnavailable(released)) {
    LogIfError(supervisor::SaveAbandonedFiles(
        spec.gang.work_folder, Format("{}/{}", spec.buckets_folder, spec.gang.kept_folder)));
    removed = RemoveTree(spec.Folder().SpecFile());
    removed.Update(RemoveTree(spec.path));
  }
  mutex_.Lock();

  if (offered) NoteAnswer(released);
  // On NFS a folder stays while a process that is on its way out has a file open in it.
  const bool first_failure = !removed.ok() && attempt.retry_time == 0;
  if (absl::IsUnavailable(released) || first_failure) {
    attempt.retry_time = NowNanos() + kPauseInOutage;
    return;
  }
  if (!released.ok()) attempt.record.Tell(LogStream::kWarning, MessageOf(released));
  LogIfError(removed);
  attempt.stage = Stage::kCleared;
  if (outage_.ok()) next_submission_ = 0;
  options_.on_change();
}

void EngineExecutor::NoteAnswer(const Status& status) {
  const bool down = absl::IsUnavailable(status);
  if (down == !outage_.ok()) return;
  const std::string name = engine_->Name();
  const std::string again = name + " answers again.";
  for (const auto& [id, attempt] : attempts_) {
    if (attempt->record.HasEnded()) continue;
    attempt->record.Forget(down ? again : OutageLine(name, outage_));
    attempt->record.Tell(down ? LogStream::kWarning : LogStream::kProgress,
                         down ? OutageLine(name, status) : again);
  }
  outage_ = down ? status : OkStatus();
}

void EngineExecutor::Watch() {
  Nanos last_survey = NowNanos();
  const MutexLock lock(mutex_);
  while (!quitting_) {
    const bool urgent = std::ranges::any_of(
        attempts_, [](const auto& entry) { return entry.second->record.AwaitsExplanation(); });
    const Nanos due = last_survey + (urgent ? kPauseForExplanation : engine_->SurveyPause());
    if (survey_wanted_.exchange(false) || NowNanos() >= due) {
      Survey();
      last_survey = NowNanos();
      continue;
    }
    // Pauses end without an event.
    work_.NotifyOne();
    if (on_network_ && !attempts_.empty()) options_.on_change();
    const Nanos wake = attempts_.empty() ? kNever : std::min(due, NowNanos() + kLongestReuse);
    mutex_.Unlock();
    news_.WaitUntil(wake);
    mutex_.Lock();
    if (wake == kNever) last_survey = NowNanos();
  }
}

void EngineExecutor::Survey() {
  std::vector<Pointer> surveyed;
  std::vector<const node::AttemptSpec*> specs;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt->stage != Stage::kSubmitted || attempt->record.HasEnded()) continue;
    surveyed.push_back(attempt);
    specs.push_back(&attempt->record.Ordered());
  }
  if (specs.empty()) return;
  mutex_.Unlock();
  const StatusOr<std::vector<EngineStatus>> engine_statuses = engine_->Survey(specs);
  mutex_.Lock();

  // Whatever keeps the engine from being asked says nothing about the jobs.
  NoteAnswer(engine_statuses.ok() ? OkStatus()
                                  : Unavailable("{}", MessageOf(engine_statuses.status())));
  bool changed = false;
  for (size_t i = 0; i < surveyed.size(); ++i) {
    Attempt& attempt = *surveyed[i];
    if (attempt.record.HasEnded()) continue;
    if (!engine_statuses.ok()) {
      attempt.changed = true;
      continue;
    }
    const EngineStatus& engine_status = (*engine_statuses)[i];
    LogIfError(attempt.record.Absorb(engine_status));
    if (engine_status.placed && !std::exchange(attempt.placed, true)) WakeWorkers();
    changed = changed || engine_status.whole || !engine_status.ended.empty();
  }
  if (changed) options_.on_change();
}

}  // namespace shunter::executor
