#include "tuning/tuner.h"

#include <algorithm>

#include "resource/names.h"
#include "store/entries.h"
#include "store/list.h"
#include "tuning/records.h"

namespace shunter::tuning {

void Tuner::Start(int64_t last_held) {
  last_held_ = last_held;
  // If this fails, the passes repeat it and report why.
  AdoptStored().IgnoreError();
  thread_.Start([this] { return RunOnce(); }, kPauseAfterError);
}

Status Tuner::AdoptStored() {
  Strings live;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    for (const std::string_view kind : {spec::kTuningJobs, spec::kNasJobs}) {
      ASSIGN_OR_RETURN(store::Range range, store::RangeIn(resource::kEverywhere, kind));
      range.from = last_held_ + 1;
      ASSIGN_OR_RETURN(const auto entries, store::EntriesIn(snapshot, range));
      for (const store::Entry& entry : entries) {
        // One that cannot be read is adopted too, so that it is reported and tried again.
        const StatusOr<spec::AnyJob> job = GetBareJob(snapshot, entry.name);
        if (!job.ok() || !spec::HasEnded(job->common.state())) live.push_back(entry.name);
      }
    }
    return OkStatus();
  }));
  for (const std::string& name : live) Adopt(name);
  has_scanned_ = true;
  return OkStatus();
}

void Tuner::Adopt(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  live_.try_emplace(name);
  live_count_ = live_.size();
  wake_.Notify();
}

Status Tuner::Cancel(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  wake_.Notify();
  const bool was_live = live_.contains(name);
  Status cancelled = WithLoop(name, &TrialLoop::Cancel);
  // A held search must not begin to run because cancelling it failed.
  if (!cancelled.ok() && !was_live) live_.erase(name);
  return cancelled;
}

StatusOr<Nanos> Tuner::RunOnce() {
  const Status scanned = has_scanned_ ? OkStatus() : AdoptStored();
  Nanos next = kNever;
  // The lock is let go between jobs, so that a request waits for one pass at most.
  for (std::string name;; thread_.NoteProgress()) {
    const std::scoped_lock lock(mutex_);
    const auto live = live_.upper_bound(name);
    if (live == live_.end()) break;
    name = live->first;
    next = std::min(next, failures_.IsPaused(name) ? failures_.RetryTime(name) : PassOver(name));
    live_count_ = live_.size();
  }
  RETURN_IF_ERROR(scanned);
  return next;
}

Nanos Tuner::PassOver(const std::string& name) {
  Nanos due = kNever;
  bool ended = false;
  const Status passed = WithLoop(name, [&](TrialLoop& loop) {
    ASSIGN_OR_RETURN(due, loop.Pass());
    ended = loop.HasEnded();
    return OkStatus();
  });
  const auto find = [&](const store::Snapshot& snapshot) {
    return GetBareJob(snapshot, name).status();
  };
  if (ended || (absl::IsNotFound(passed) && absl::IsNotFound(parts_.store->Read(find)))) {
    live_.erase(name);
    failures_.Forget(name);
    return kNever;
  }
  failures_.Note(name, passed);
  return passed.ok() ? due : failures_.RetryTime(name);
}

Status Tuner::WithLoop(const std::string& name, const std::function<Status(TrialLoop&)>& work) {
  std::unique_ptr<TrialLoop>& loop = live_[name];
  Status status = CatchExceptions([&] {
    if (!loop) {
      ASSIGN_OR_RETURN(loop, TrialLoop::Load(parts_, name, &wake_));
    }
    return work(*loop);
  });
  if (!status.ok()) loop.reset();
  return status;
}

}  // namespace shunter::tuning
