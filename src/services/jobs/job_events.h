#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "api/spec/job_shape.h"
#include "base/mutex.h"

namespace shunter::jobs {

struct JobEvent {
  enum class Kind : uint8_t { kStored, kChanged, kEnded, kDeleted };

  Kind kind;
  // For a search, the fields that it shares with a custom job.
  const vertex::CustomJob* job;
};

// Tells the other services of each change to a job, once that is on disk. Thread-safe.
class JobEvents {
 public:
  // A callback runs on the publisher's thread. It must be quick, and must not call this object.
  using Callback = std::function<void(const JobEvent&)>;
  // Once it is destroyed, its callback is not running and will not run again.
  using Subscription = std::shared_ptr<void>;

  // Only the last part of the name counts, which is the job's id.
  Subscription OnJob(std::string_view job_name, Callback callback);
  Subscription OnAnyJob(Callback callback) { return OnJob("", std::move(callback)); }

  void PublishStored(const vertex::CustomJob& job) const;
  void PublishChanged(const vertex::CustomJob& job) const;
  void Publish(const JobEvent& event) const;

 private:
  mutable Mutex mutex_;
  // By the job's id, which is "" for any job.
  std::multimap<std::string, Callback> callbacks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::jobs
