#include "services/jobs/job_events.h"

#include "base/file.h"

namespace shunter::jobs {

JobEvents::Subscription JobEvents::OnJob(std::string_view job_name, Callback callback) {
  const MutexLock lock(mutex_);
  const auto entry = callbacks_.emplace(BaseName(job_name), std::move(callback));
  return {this, [entry](JobEvents* events) {
            const MutexLock removing(events->mutex_);
            events->callbacks_.erase(entry);
          }};
}

void JobEvents::PublishStored(const vertex::CustomJob& job) const {
  Publish({.kind = JobEvent::Kind::kStored, .job = &job});
}

void JobEvents::PublishChanged(const vertex::CustomJob& job) const {
  const bool ended = spec::HasEnded(job.state());
  Publish({.kind = ended ? JobEvent::Kind::kEnded : JobEvent::Kind::kChanged, .job = &job});
}

void JobEvents::Publish(const JobEvent& event) const {
  const MutexLock lock(mutex_);
  for (const std::string& id : {BaseName(event.job->name()), std::string()}) {
    for (auto [entry, end] = callbacks_.equal_range(id); entry != end; ++entry)
      entry->second(event);
  }
}

}  // namespace shunter::jobs
