#include "tuning/tuner.h"

#include <algorithm>

#include "resource/names.h"
#include "store/list.h"
#include "tuning/records.h"

namespace shunter::tuning {
namespace {

constexpr Nanos kPauseAfterError = 3 * kSecond;

}  // namespace

Status Tuner::Start() {
  const auto adopt_all = [&](std::string_view kind, auto job) {
    ASSIGN_OR_RETURN(const store::Range everywhere, store::RangeIn(resource::kEverywhere, kind));
    return parts_.store->Read([&](const store::Snapshot& snapshot) {
      return snapshot.Scan(everywhere, job, [&](int64_t /*position*/) {
        if (!spec::HasEnded(job.state())) Adopt(job.name());
        return true;
      });
    });
  };
  RETURN_IF_ERROR(adopt_all(spec::kTuningJobs, vertex::HyperparameterTuningJob()));
  RETURN_IF_ERROR(adopt_all(spec::kNasJobs, vertex::NasJob()));
  thread_.Start([this] { return RunOnce(); }, kPauseAfterError);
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
  return WithLoop(name, &TrialLoop::Cancel);
}

Nanos Tuner::RunOnce() {
  Nanos next = kNever;
  // The lock is let go between jobs, so that a request waits for one pass at most.
  for (std::string name;;) {
    const std::scoped_lock lock(mutex_);
    const auto live = live_.upper_bound(name);
    if (live == live_.end()) return next;
    name = live->first;
    bool ended = false;
    const Status passed = WithLoop(name, [&](TrialLoop& loop) {
      ASSIGN_OR_RETURN(const Nanos due, loop.Pass());
      next = std::min(next, due);
      ended = loop.HasEnded();
      return OkStatus();
    });
    const auto find = [&](const store::Snapshot& snapshot) {
      return GetBareJob(snapshot, name).status();
    };
    if (ended || (absl::IsNotFound(passed) && absl::IsNotFound(parts_.store->Read(find)))) {
      live_.erase(name);
    } else if (!passed.ok()) {
      LogIfError(passed);
      next = std::min(next, NowNanos() + kPauseAfterError);
    }
    live_count_ = live_.size();
  }
}

Status Tuner::WithLoop(const std::string& name, const std::function<Status(TrialLoop&)>& work) {
  std::unique_ptr<TrialLoop>& loop = live_[name];
  if (!loop) {
    ASSIGN_OR_RETURN(loop, TrialLoop::Load(parts_, name, &wake_));
  }
  Status status = work(*loop);
  if (!status.ok()) loop.reset();
  return status;
}

}  // namespace shunter::tuning
