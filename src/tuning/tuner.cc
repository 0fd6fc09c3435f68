#include "tuning/tuner.h"

#include <algorithm>

#include "resource/names.h"
#include "store/list.h"

namespace shunter::tuning {
namespace {

constexpr Nanos kPauseAfterError = 3 * kSecond;

}  // namespace

Tuner::~Tuner() {
  quitting_ = true;
  wake_.Notify();
  if (thread_.joinable()) thread_.join();
}

Status Tuner::Start() {
  ASSIGN_OR_RETURN(const store::Range everywhere,
                   store::RangeIn(resource::kEverywhere, spec::kTuningJobs));
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    vertex::HyperparameterTuningJob job;
    return snapshot.Scan(everywhere, job, [&](int64_t /*position*/) {
      if (!spec::HasEnded(job.state())) Adopt(job.name());
      return true;
    });
  }));
  thread_ = std::thread(&Tuner::Run, this);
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

void Tuner::Run() {
  while (!quitting_) wake_.WaitUntil(RunOnce());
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
    if (ended ||
        (absl::IsNotFound(passed) &&
         absl::IsNotFound(parts_.store->Get<vertex::HyperparameterTuningJob>(name).status()))) {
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
