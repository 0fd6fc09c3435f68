#include "base/loop_thread.h"

#include <utility>

namespace shunter {

LoopThread::~LoopThread() {
  quitting_ = true;
  wake_->Notify();
  if (thread_.joinable()) thread_.join();
}

void LoopThread::Start(Pass pass, Nanos pause_after_error) {
  thread_ = std::thread([this, pass = std::move(pass), pause_after_error] {
    while (!quitting_) {
      const StatusOr<Nanos> due = pass();
      LogIfError(due.status());
      wake_->WaitUntil(due.value_or(NowNanos() + pause_after_error));
    }
  });
}

}  // namespace shunter
