#pragma once

#include <utility>

#include "base/clock.h"
#include "base/mutex.h"

namespace shunter {

// Wakes one thread. A notification that comes before the wait is kept for it.
class Event {
 public:
  void Notify() {
    const MutexLock lock(mutex_);
    notified_ = true;
    changed_.NotifyOne();
  }

  // False if the deadline came first.
  bool WaitUntil(Nanos deadline) {
    const MutexLock lock(mutex_);
    const auto is_notified = [this] {
      mutex_.AssumeHeld();
      return notified_;
    };
    changed_.Await(mutex_, is_notified, deadline - NowNanos());
    return std::exchange(notified_, false);
  }

 private:
  Mutex mutex_;
  CondVar changed_;
  bool notified_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace shunter
