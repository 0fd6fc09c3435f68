#include "base/loop_thread.h"

#include <utility>

#include "base/failures.h"

namespace shunter {

LoopThread::~LoopThread() {
  quitting_ = true;
  wake_->Notify();
  if (thread_.joinable()) thread_.join();
}

void LoopThread::Start(Pass pass, Nanos pause_after_error) {
  thread_ = std::thread([this, pass = std::move(pass), pause_after_error] {
    Status last;
    while (!quitting_) {
      const Clock::time_point start = last_progress_ = Clock::now();
      Nanos due = 0;
      const Status status = CatchExceptions([&] {
        ASSIGN_OR_RETURN(due, pass());
        return OkStatus();
      });
      if (status != std::exchange(last, status)) LogIfError(status);
      failing_since_ = status.ok() ? kNotSince : std::min(start, failing_since_.load());
      last_progress_ = kNotSince;
      wake_->WaitUntil(status.ok() ? due : NowNanos() + pause_after_error);
    }
  });
}

Nanos LoopThread::StalledFor() const {
  const Clock::time_point since = std::min(last_progress_.load(), failing_since_.load());
  return since == kNotSince ? 0 : std::chrono::nanoseconds(Clock::now() - since).count();
}

}  // namespace shunter
