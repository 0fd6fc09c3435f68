#pragma once

#include <cstdint>
#include <string>

#include "api/spec/job_shape.h"
#include "base/subscribers.h"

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
  using Callback = Subscribers<const JobEvent&>::Callback;
  using Subscription = Subscribers<const JobEvent&>::Subscription;

  // Only the last part of the name counts, which is the job's id.
  Subscription OnJob(std::string_view job_name, Callback callback);
  Subscription OnAnyJob(Callback callback) { return OnJob("", std::move(callback)); }

  void PublishStored(const vertex::CustomJob& job) const;
  void PublishChanged(const vertex::CustomJob& job) const;
  void Publish(const JobEvent& event) const;

 private:
  Subscribers<const JobEvent&> subscribers_;
};

}  // namespace shunter::jobs
