#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "base/event.h"
#include "base/status.h"

namespace shunter {

// Repeats a pass on a thread of its own, when it is due or `wake` is notified. The destructor waits
// for the pass under way, so declare this after all that a pass uses.
class LoopThread {
 public:
  // Returns when the next is due.
  using Pass = std::function<StatusOr<Nanos>()>;

  explicit LoopThread(Event* wake) : wake_(wake) {}
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  ~LoopThread();

  // The error or exception of a pass is logged, and the next is then due after `pause_after_error`.
  void Start(Pass pass, Nanos pause_after_error);

  // A long pass calls this after each item, to show that it is not stuck.
  void NoteProgress() { last_progress_ = Clock::now(); }
  // For how long its passes have been failing, or the current one has made no progress.
  Nanos StalledFor() const;

 private:
  // It does not jump when the machine wakes from sleep, or its time is set.
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNotSince = Clock::time_point::max();

  Event* wake_;
  std::atomic<Clock::time_point> last_progress_ = kNotSince;
  std::atomic<Clock::time_point> failing_since_ = kNotSince;
  std::atomic<bool> quitting_ = false;
  std::thread thread_;
};

}  // namespace shunter
