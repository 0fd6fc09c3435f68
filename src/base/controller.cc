#include "base/controller.h"

#include <algorithm>
#include <utility>

namespace shunter {

Controller::~Controller() {
  {
    const MutexLock lock(mutex_);
    quitting_ = true;
  }
  changed_.NotifyAll();
  work_.NotifyAll();
  if (scanner_.joinable()) scanner_.join();
  for (std::thread& worker : workers_) worker.join();
  // Their subscriptions may wake the queue until they are gone.
  resources_.clear();
}

void Controller::Start() {
  const MutexLock started(mutex_);
  scan_start_ = options_.now();
  scanner_ = std::thread([this] {
    for (Status last;;) {
      const Status scanned = Scan();
      if (scanned != std::exchange(last, scanned)) LogIfError(scanned);
      const MutexLock lock(mutex_);
      if (scanned.ok()) scan_start_ = kNever;
      const auto is_quitting = [this] {
        mutex_.AssumeHeld();
        return quitting_;
      };
      if (scanned.ok() || changed_.Await(mutex_, is_quitting, WorkQueue::kMaxBackOff)) return;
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
  const MutexLock lock(mutex_);
  queue_.Add(name, options_.now());
  StartThreadIfNeeded();
  work_.NotifyOne();
}

void Controller::Wake(const std::string& name) {
  const MutexLock lock(mutex_);
  queue_.Wake(name, options_.now());
  work_.NotifyOne();
}

Status Controller::Change(const std::string& name, const std::function<Status(Resource&)>& change) {
  const MutexLock lock(mutex_);
  const auto wanted = wanted_.insert(name);
  while (queue_.IsTaken(name)) changed_.Wait(mutex_);
  wanted_.erase(wanted);
  const bool was_followed = queue_.Contains(name);
  queue_.Add(name, options_.now());
  queue_.Take(name, options_.now());
  Status changed = WithResource(name, [&](std::unique_ptr<Resource>& resource) {
    return resource ? change(*resource) : NotFound("{} does not exist.", name);
  });
  if (changed.ok() || was_followed || queue_.WasWokenWhileTaken(name)) {
    queue_.Reschedule(name, options_.now(), options_.now());
    StartThreadIfNeeded();
    work_.NotifyOne();
  } else {
    Forget(name);
  }
  changed_.NotifyAll();
  return changed;
}

size_t Controller::Count() const {
  const MutexLock lock(mutex_);
  return queue_.Size();
}

Nanos Controller::StalledFor() const {
  const MutexLock lock(mutex_);
  const Nanos since = std::min(scan_start_, queue_.OldestTakeTime());
  return since == kNever ? 0 : options_.now() - since;
}

void Controller::Work() {
  for (const MutexLock lock(mutex_); !quitting_;) {
    const Nanos now = options_.now();
    if (const std::optional<std::string> name = queue_.TakeDue(now)) {
      // This thread may have been the only one that waited for the next that is due.
      if (queue_.NextDueTime() != kNever) work_.NotifyOne();
      ReconcileOne(*name);
      changed_.NotifyAll();
    } else {
      work_.Wait(mutex_, queue_.NextDueTime() - now);
    }
  }
}

void Controller::ReconcileOne(const std::string& name) {
  std::optional<Nanos> delay;
  const Status status = WithResource(name, [&](std::unique_ptr<Resource>& resource) {
    if (resource) {
      ASSIGN_OR_RETURN(delay, resource->Reconcile());
    }
    if (!delay) resource.reset();
    return OkStatus();
  });
  const Nanos now = options_.now();
  if (!status.ok()) {
    if (status != std::exchange(last_errors_[name], status))
      LogIfError({status.code(), Format("{}: {}", name, MessageOf(status))});
    queue_.BackOff(name, now);
  } else if (delay && wanted_.contains(name)) {
    // A resource that is always due must not keep Change() waiting, which reschedules it.
    queue_.Park(name);
  } else if (delay) {
    queue_.Reschedule(name, *delay > kNever - now ? kNever : now + *delay, now);
  } else if (queue_.WasWokenWhileTaken(name)) {
    // It may have been added again, so it is loaded once more.
    queue_.Reschedule(name, now, now);
  } else {
    Forget(name);
  }
}

Status Controller::WithResource(const std::string& name,
                                const std::function<Status(std::unique_ptr<Resource>&)>& work) {
  std::unique_ptr<Resource>& resource = resources_[name];
  mutex_.Unlock();
  Status status = CatchExceptions([&] {
    if (!resource) {
      ASSIGN_OR_RETURN(resource, options_.load(name, [this, name] { Wake(name); }));
    }
    return work(resource);
  });
  if (!status.ok()) resource.reset();
  mutex_.Lock();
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
