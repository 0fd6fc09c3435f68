#pragma once

#include <cstdint>
#include <string>

#include "api/spec/job_shape.h"
#include "base/subscribers.h"
#include "google/cloud/aiplatform/v1/pipeline_job.pb.h"

namespace shunter::pipelines {

struct RunEvent {
  // kChanged is also for a change to any of its tasks.
  enum class Kind : uint8_t { kStored, kChanged, kEnded, kDeleted };

  Kind kind;
  // Without its spec, its runtime config and its tasks.
  const vertex::PipelineJob* job;
};

// Tells the other services of each change to a pipeline job, once that is on disk. Thread-safe.
class RunEvents {
 public:
  using Callback = Subscribers<const RunEvent&>::Callback;
  using Subscription = Subscribers<const RunEvent&>::Subscription;

  // It takes the job's stored name.
  Subscription OnRun(const std::string& name, Callback callback);
  Subscription OnAnyRun(Callback callback) { return OnRun("", std::move(callback)); }

  void Publish(RunEvent::Kind kind, const vertex::PipelineJob& job) const;

 private:
  Subscribers<const RunEvent&> subscribers_;
};

}  // namespace shunter::pipelines
