#include "executor/engine/engine_executor.h"

#include <algorithm>
#include <set>

#include "base/network_folders.h"
#include "node/supervisor/working_files.h"

namespace shunter::executor {
namespace {

using supervisor::LogStream;

constexpr int kWorkers = 6;
// On a network file system no change of a status is reported, so they are read this often.
constexpr Nanos kLongestReuse = kSecond;
constexpr Nanos kPauseInOutage = 2 * kSecond;
constexpr int kTriesToRelease = 4;
constexpr Nanos kPauseBetweenReleases = kSecond;
constexpr Nanos kPauseAtLimit = 15 * kSecond;
constexpr Nanos kPauseForExplanation = 500 * kMillisecond;
// How long after its time to be killed a replica may take to say that it has ended.
constexpr Nanos kTimeToDie = 10 * kSecond;

std::string OutageLine(const std::string& engine, const Status& outage) {
  return Format("{} does not answer. Nothing is lost: the job waits, or goes on running. {}",
                engine, MessageOf(outage));
}

}  // namespace

EngineExecutor::EngineExecutor(Site site, std::unique_ptr<Engine> engine)
    : site_(std::move(site)),
      on_network_(!NetworkFileSystemOf(site_.attempts_folder).empty()),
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

Status EngineExecutor::Start(const AttemptId& id, const node::Gang& gang) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const Attempt* known, Find(id));
  if (known != nullptr) return OkStatus();
  node::AttemptSpec spec = site_.NewSpec(id, gang);
  engine_->Adapt(spec);
  RETURN_IF_ERROR(node::StoreAttemptSpec(spec));
  Attempt& attempt = Track(std::move(spec));
  if (!outage_.ok()) attempt.record.Tell(LogStream::kWarning, OutageLine(engine_->Name(), outage_));
  work_.NotifyOne();
  return OkStatus();
}

StatusOr<Observation> EngineExecutor::Observe(const AttemptId& id) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(Attempt * attempt, Find(id));
  if (attempt == nullptr) return Observation();
  // In an outage, only its statuses tell that it has been placed.
  RETURN_IF_ERROR(attempt->record.RefreshChanged(/*poll=*/attempt->placed || !outage_.ok()));
  // An engine that is down preempts nobody, and a job must be able to end without it.
  if (!outage_.ok()) attempt->record.TrustExits(kNever);
  if (attempt->record.AwaitsExplanation()) news_.Notify();
  if (attempt->record.HasStarted() && !std::exchange(attempt->placed, true)) work_.NotifyAll();
  return attempt->record.Observed();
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
  if (attempt->record.HasEnded()) site_.on_change(id);
  return status;
}

Status EngineExecutor::Remove(const AttemptId& id) {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(Attempt * attempt, Find(id));
  if (attempt == nullptr) return RemoveTree(site_.FolderOf(id).Path());
  if (attempt->stage == Stage::kCleared) {
    std::erase_if(queue_, [&](const auto& entry) { return entry.second.get() == attempt; });
    attempts_.erase(id);
    return OkStatus();
  }
  RETURN_IF_ERROR(attempt->record.Refresh());
  if (attempt->record.HasEnded() && !std::exchange(attempt->to_remove, true)) work_.NotifyAll();
  return FailedPrecondition("{} still has the attempt {}.", engine_->Name(), id);
}

EngineExecutor::Health EngineExecutor::CheckHealth() {
  const MutexLock lock(mutex_);
  Health health{.calls = engine_->Calls(), .outage = outage_};
  for (const auto& [id, attempt] : attempts_) health.clearing += attempt->record.HasEnded() ? 1 : 0;
  return health;
}

EngineExecutor::Attempt& EngineExecutor::Track(node::AttemptSpec spec) {
  const auto attempt =
      std::make_shared<Attempt>(std::move(spec), site_, engine_->SignalsCommands());
  const node::AttemptSpec& stored = attempt->record.Spec();
  attempts_[stored.Id()] = attempt;
  queue_.emplace(stored.create_time, attempt);
  news_.Notify();
  return *attempt;
}

StatusOr<EngineExecutor::Attempt*> EngineExecutor::Find(const AttemptId& id) {
  if (const auto found = attempts_.find(id); found != attempts_.end()) return found->second.get();
  const node::AttemptFolder folder = site_.FolderOf(id);
  StatusOr<node::AttemptSpec> spec = node::LoadAttemptSpec(folder);
  // A local one can only be of an agent that a crash kept from starting.
  if (absl::IsNotFound(spec.status()) || (spec.ok() && spec->IsLocal())) return nullptr;
  RETURN_IF_ERROR(spec.status());
  Attempt& attempt = Track(*std::move(spec));
  attempt.offered = true;
  RETURN_IF_ERROR(attempt.record.Refresh());
  if (Exists(folder.Submitted()) || attempt.record.HasStarted()) attempt.stage = Stage::kSubmitted;
  survey_wanted_ = true;
  work_.NotifyAll();
  return &attempt;
}

EngineExecutor::Pointer EngineExecutor::NextTask() {
  const Nanos now = NowNanos();
  std::set<std::string_view> closed_lanes;
  const bool may_submit = now >= next_submission_;
  for (const auto& [time, attempt] : queue_) {
    const node::AttemptSpec& spec = attempt->record.Spec();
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
  const node::AttemptSpec& spec = attempt.record.Spec();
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
    site_.on_change(spec.Id());
  }
}

void EngineExecutor::Release(Attempt& attempt) {
  const node::AttemptSpec& spec = attempt.record.Spec();
  const bool offered = attempt.offered;
  const bool last_try = attempt.failed_releases + 1 >= kTriesToRelease;
  mutex_.Unlock();
  const Status released = offered ? engine_->Release(spec) : OkStatus();
  const bool down = absl::IsUnavailable(released);
  Status removed;
  // An engine that is not installed any more would refuse for ever.
  if (released.ok() || (last_try && !down)) {
    engine_->Forget(spec);
    LogIfError(supervisor::SaveAbandonedFiles(spec.gang.work_folder, spec.KeptFolder()));
    removed = RemoveTree(spec.Folder().SpecFile());
    removed.Update(RemoveTree(spec.path));
  }
  mutex_.Lock();

  if (offered) NoteAnswer(released);
  if (down) {
    attempt.retry_time = NowNanos() + kPauseInOutage;
    return;
  }
  // Both can fail for a process that is on its way out: podman refuses to remove a container that
  // stops at that moment, and on NFS a folder stays while a file in it is open.
  if (!last_try && !(released.ok() && removed.ok())) {
    ++attempt.failed_releases;
    attempt.retry_time = NowNanos() + kPauseBetweenReleases;
    return;
  }
  if (!released.ok()) attempt.record.Tell(LogStream::kWarning, MessageOf(released));
  LogIfError(removed);
  attempt.stage = Stage::kCleared;
  if (outage_.ok()) next_submission_ = 0;
  site_.on_change(spec.Id());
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
    for (const auto& [id, attempt] : attempts_) {
      if (on_network_ && attempt->placed) site_.on_change(id);
    }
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
    specs.push_back(&attempt->record.Spec());
  }
  if (specs.empty()) return;
  const Nanos start = NowNanos();
  mutex_.Unlock();
  const StatusOr<std::vector<EngineStatus>> engine_statuses = engine_->Survey(specs);
  mutex_.Lock();

  // Whatever keeps the engine from being asked says nothing about the jobs.
  NoteAnswer(engine_statuses.ok() ? OkStatus()
                                  : Unavailable("{}", MessageOf(engine_statuses.status())));
  for (size_t i = 0; i < surveyed.size(); ++i) {
    Attempt& attempt = *surveyed[i];
    if (attempt.record.HasEnded()) continue;
    const EngineStatus engine_status =
        engine_statuses.ok() ? (*engine_statuses)[i] : EngineStatus();
    const bool awaited = attempt.record.AwaitsExplanation();
    // An engine marks a job before it sends the signals.
    if (!engine_status.signalled) attempt.record.TrustExits(start);
    LogIfError(attempt.record.Absorb(engine_status));
    if (engine_status.placed && !std::exchange(attempt.placed, true)) work_.NotifyAll();
    if (awaited || engine_status.whole || !engine_status.ended.empty())
      site_.on_change(attempt.record.Spec().Id());
  }
}

}  // namespace shunter::executor
