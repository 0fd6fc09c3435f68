#include "services/pipelines/child_watch.h"

#include <algorithm>

namespace shunter::pipelines {

void ChildWatch::Follow(int64_t task_id, const std::string& child) {
  subscriptions_[task_id] = runner_->Subscribe(child, [this, task_id] { MarkDue(task_id); });
  MarkDue(task_id);
}

void ChildWatch::Forget(int64_t task_id) {
  subscriptions_.erase(task_id);
  polls_.erase(task_id);
  const MutexLock lock(mutex_);
  due_.erase(task_id);
}

std::set<int64_t> ChildWatch::TakeDue(Nanos now) {
  const MutexLock lock(mutex_);
  std::set<int64_t> due = std::exchange(due_, {});
  std::erase_if(polls_, [&](const auto& poll) {
    if (poll.second <= now) due.insert(poll.first);
    return poll.second <= now;
  });
  return due;
}

Nanos ChildWatch::NextPollTime() const {
  Nanos next = kNever;
  for (const auto& [task_id, time] : polls_) next = std::min(next, time);
  return next;
}

void ChildWatch::MarkDue(int64_t task_id) {
  {
    const MutexLock lock(mutex_);
    due_.insert(task_id);
  }
  wake_();
}

}  // namespace shunter::pipelines
