#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "api/spec/job_shape.h"
#include "base/mutex.h"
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
  // A callback runs on the publisher's thread. It must be quick, and must not call this object.
  using Callback = std::function<void(const RunEvent&)>;
  // Once it is destroyed, its callback is not running and will not run again.
  using Subscription = std::shared_ptr<void>;

  // It takes the job's stored name.
  Subscription OnRun(const std::string& name, Callback callback);
  Subscription OnAnyRun(Callback callback) { return OnRun("", std::move(callback)); }

  void Publish(RunEvent::Kind kind, const vertex::PipelineJob& job) const;

 private:
  mutable Mutex mutex_;
  std::multimap<std::string, Callback> callbacks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::pipelines
