#include "services/jobs/job_events.h"

#include "base/file.h"

namespace shunter::jobs {

JobEvents::Subscription JobEvents::OnJob(std::string_view job_name, Callback callback) {
  return subscribers_.Add(BaseName(job_name), std::move(callback));
}

void JobEvents::PublishStored(const vertex::CustomJob& job) const {
  Publish({.kind = JobEvent::Kind::kStored, .job = &job});
}

void JobEvents::PublishChanged(const vertex::CustomJob& job) const {
  const bool ended = spec::HasEnded(job.state());
  Publish({.kind = ended ? JobEvent::Kind::kEnded : JobEvent::Kind::kChanged, .job = &job});
}

void JobEvents::Publish(const JobEvent& event) const {
  subscribers_.Publish(BaseName(event.job->name()), event);
}

}  // namespace shunter::jobs
