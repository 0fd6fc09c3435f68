#pragma once

#include <absl/base/thread_annotations.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "base/clock.h"

// The standard locks, with the annotations by which clang checks ABSL_GUARDED_BY. Abseil's own
// cannot be linked into the all-reduce library.
namespace shunter {

class ABSL_LOCKABLE Mutex {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  // Tells clang that a lambda runs with the mutex held, which it cannot see. It checks nothing.
  void AssumeHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  friend class CondVar;
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(&mutex) {
    mutex.Lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {
    if (held_) mutex_->Unlock();
  }

  void Unlock() ABSL_UNLOCK_FUNCTION() {
    held_ = false;
    mutex_->Unlock();
  }
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    mutex_->Lock();
    held_ = true;
  }

 private:
  Mutex* mutex_;
  bool held_ = true;
};

class CondVar {
 public:
  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

  // It may return early, so call it in a loop.
  void Wait(Mutex& mutex, Nanos limit = kDay) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    condition_.wait_for(lock, std::chrono::nanoseconds(std::min(limit, kDay)));
    lock.release();
  }

  // Waits until `holds` returns true, which is called with the mutex held. False if `limit` passes
  // first.
  template <typename Predicate>
  bool Await(Mutex& mutex, const Predicate& holds, Nanos limit = kNever)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    const Nanos start = SteadyNanos();
    while (!holds()) {
      const Nanos waited = SteadyNanos() - start;
      if (waited >= limit) return false;
      Wait(mutex, limit - waited);
    }
    return true;
  }

 private:
  std::condition_variable condition_;
};

}  // namespace shunter
