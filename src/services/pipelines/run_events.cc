#include "services/pipelines/run_events.h"

namespace shunter::pipelines {

RunEvents::Subscription RunEvents::OnRun(const std::string& name, Callback callback) {
  return subscribers_.Add(name, std::move(callback));
}

void RunEvents::Publish(RunEvent::Kind kind, const vertex::PipelineJob& job) const {
  subscribers_.Publish(job.name(), {.kind = kind, .job = &job});
}

}  // namespace shunter::pipelines
