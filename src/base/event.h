#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/clock.h"

namespace shunter {

// Wakes one thread. A notification that comes before the wait is kept for it.
class Event {
 public:
  void Notify() {
    const std::scoped_lock lock(mutex_);
    notified_ = true;
    changed_.notify_one();
  }

  // False if the deadline came first.
  bool WaitUntil(Nanos deadline) {
    std::unique_lock lock(mutex_);
    const std::chrono::nanoseconds length(std::min(deadline - NowNanos(), kDay));
    changed_.wait_for(lock, length, [this] { return notified_; });
    return std::exchange(notified_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool notified_ = false;
};

}  // namespace shunter
