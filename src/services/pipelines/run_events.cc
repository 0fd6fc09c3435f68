#include "services/pipelines/run_events.h"

namespace shunter::pipelines {

RunEvents::Subscription RunEvents::OnRun(const std::string& name, Callback callback) {
  const MutexLock lock(mutex_);
  const auto entry = callbacks_.emplace(name, std::move(callback));
  return {this, [entry](RunEvents* events) {
            const MutexLock removing(events->mutex_);
            events->callbacks_.erase(entry);
          }};
}

void RunEvents::Publish(RunEvent::Kind kind, const vertex::PipelineJob& job) const {
  const MutexLock lock(mutex_);
  for (const std::string& name : {job.name(), std::string()}) {
    for (auto [entry, end] = callbacks_.equal_range(name); entry != end; ++entry)
      entry->second({.kind = kind, .job = &job});
  }
}

}  // namespace shunter::pipelines
