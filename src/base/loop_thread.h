#pragma once

#include <atomic>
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

  // The error of a pass is logged, and the next is then due after `pause_after_error`.
  void Start(Pass pass, Nanos pause_after_error);

 private:
  Event* wake_;
  std::atomic<bool> quitting_ = false;
  std::thread thread_;
};

}  // namespace shunter
