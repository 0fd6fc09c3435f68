#include "services/pipelines/child_watch.h"

#include <utility>

namespace shunter::pipelines {

void ChildWatch::Follow(int64_t task_id, const std::string& child) {
  subscriptions_[task_id] = runner_->Subscribe(child, [this, task_id] { MarkDue(task_id); });
  MarkDue(task_id);
}

void ChildWatch::Forget(int64_t task_id) {
  subscriptions_.erase(task_id);
  const MutexLock lock(mutex_);
  due_.erase(task_id);
}

std::set<int64_t> ChildWatch::TakeDue() {
  const MutexLock lock(mutex_);
  return std::exchange(due_, {});
}

void ChildWatch::MarkDue(int64_t task_id) {
  {
    const MutexLock lock(mutex_);
    due_.insert(task_id);
  }
  wake_();
}

}  // namespace shunter::pipelines
