#pragma once

#include <map>
#include <set>
#include <string>

#include "base/controller.h"
#include "services/tasks/task_runner.h"

namespace shunter::pipelines {

// Knows which of a run's working tasks need a look, so that a step never goes through them all. One
// thread uses it at a time.
class ChildWatch {
 public:
  ChildWatch(const tasks::TaskRunner* runner, Controller::Waker wake)
      : runner_(runner), wake_(std::move(wake)) {}

  // The task is due at once.
  void Follow(int64_t task_id, const std::string& child);
  void Forget(int64_t task_id);
  std::set<int64_t> TakeDue();

 private:
  void MarkDue(int64_t task_id);

  const tasks::TaskRunner* runner_;
  Controller::Waker wake_;
  Mutex mutex_;
  std::set<int64_t> due_ ABSL_GUARDED_BY(mutex_);
  std::map<int64_t, tasks::TaskRunner::Subscription> subscriptions_;
};

}  // namespace shunter::pipelines
