#include "base/controller.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/failures.h"

namespace shunter {
namespace {

// It does not jump when the machine's time is set.
Nanos MonotonicNow() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Controller::~Controller() {
  {
    const Lock lock(mutex_);
    quitting_ = true;
  }
  changed_.notify_all();
  if (scanner_.joinable()) scanner_.join();
  for (std::thread& worker : workers_) worker.join();
  // Their subscriptions may wake the queue until they are gone.
  resources_.clear();
}

void Controller::Start() {
  const Lock started(mutex_);
  scan_start_ = MonotonicNow();
  scanner_ = std::thread([this] {
    for (Status last;;) {
      const Status scanned = Scan();
      if (scanned != std::exchange(last, scanned)) LogIfError(scanned);
      Lock lock(mutex_);
      if (scanned.ok()) scan_start_ = kNever;
      if (scanned.ok() || changed_.wait_for(lock, std::chrono::nanoseconds(WorkQueue::kMaxBackOff),
                                            [this] { return quitting_; }))
        return;
    }
  });
}

void Controller::ScanAndStart() {
  if (!Scan().ok()) Start();
}

Status Controller::Scan() {
  return CatchExceptions([this] {
    ASSIGN_OR_RETURN(const Strings names, options_.scan());
    for (const std::string& name : names) Add(name);
    return OkStatus();
  });
}

void Controller::Add(const std::string& name) {
  const Lock lock(mutex_);
  queue_.Add(name, MonotonicNow());
  StartThreadIfNeeded();
  changed_.notify_all();
}

Status Controller::Change(const std::string& name, const std::function<Status(Resource&)>& change) {
  Lock lock(mutex_);
  const auto wanted = wanted_.insert(name);
  changed_.wait(lock, [&] { return !queue_.IsTaken(name); });
  wanted_.erase(wanted);
  const bool was_followed = queue_.Contains(name);
  queue_.Add(name, MonotonicNow());
  queue_.Take(name, MonotonicNow());
  Status changed = WithResource(name, lock, [&](std::unique_ptr<Resource>& resource) {
    return resource ? change(*resource) : NotFound("{} does not exist.", name);
  });
  if (changed.ok() || was_followed) {
    queue_.Reschedule(name, MonotonicNow(), MonotonicNow());
    StartThreadIfNeeded();
  } else {
    Forget(name);
  }
  changed_.notify_all();
  return changed;
}

size_t Controller::Count() const {
  const Lock lock(mutex_);
  return queue_.Size();
}

Nanos Controller::StalledFor() const {
  const Lock lock(mutex_);
  const Nanos since = std::min(scan_start_, queue_.OldestTakeTime());
  return since == kNever ? 0 : MonotonicNow() - since;
}

void Controller::Work() {
  for (Lock lock(mutex_); !quitting_;) {
    const Nanos now = MonotonicNow();
    if (const std::optional<std::string> name = queue_.TakeDue(now)) {
      ReconcileOne(*name, lock);
      changed_.notify_all();
    } else {
      changed_.wait_for(lock, std::chrono::nanoseconds(std::min(queue_.NextDueTime() - now, kDay)));
    }
  }
}

void Controller::ReconcileOne(const std::string& name, Lock& lock) {
  std::optional<Nanos> delay;
  const Status status = WithResource(name, lock, [&](std::unique_ptr<Resource>& resource) {
    if (resource) {
      ASSIGN_OR_RETURN(delay, resource->Reconcile());
    }
    if (!delay) resource.reset();
    return OkStatus();
  });
  const Nanos now = MonotonicNow();
  if (!status.ok()) {
    if (status != std::exchange(last_errors_[name], status))
      LogIfError({status.code(), Format("{}: {}", name, MessageOf(status))});
    queue_.BackOff(name, now);
  } else if (delay && wanted_.contains(name)) {
    // A resource that is always due must not keep Change() waiting, which reschedules it.
    queue_.Park(name);
  } else if (delay) {
    queue_.Reschedule(name, *delay > kNever - now ? kNever : now + *delay, now);
  } else {
    Forget(name);
  }
}

Status Controller::WithResource(const std::string& name, Lock& lock,
                                const std::function<Status(std::unique_ptr<Resource>&)>& work) {
  std::unique_ptr<Resource>& resource = resources_[name];
  lock.unlock();
  Status status = CatchExceptions([&] {
    if (!resource) {
      ASSIGN_OR_RETURN(resource, options_.load(name, [this, name] {
        const Lock waking(mutex_);
        queue_.Wake(name, MonotonicNow());
        changed_.notify_all();
      }));
    }
    return work(resource);
  });
  if (!status.ok()) resource.reset();
  lock.lock();
  return status;
}

void Controller::Forget(const std::string& name) {
  queue_.Forget(name);
  resources_.erase(name);
  last_errors_.erase(name);
}

void Controller::StartThreadIfNeeded() {
  if (!quitting_ && workers_.size() < std::min(queue_.Size(), options_.max_threads))
    workers_.emplace_back(&Controller::Work, this);
}

}  // namespace shunter
