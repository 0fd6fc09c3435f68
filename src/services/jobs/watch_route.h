#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/watcher.h"
#include "net/http/message.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_paths.h"

namespace shunter::jobs {

// A job of any kind, as it is now.
struct JobSnapshot {
  std::string name;
  vertex::JobState state = vertex::JOB_STATE_UNSPECIFIED;
  std::string json;
  // Something other than its state is news to the watcher.
  bool changed = false;
  // The ids of the trials whose logs are wanted, if not all are.
  std::optional<Strings> trials;
  // There are more trials than it holds.
  bool more = false;
};

// Takes the body of the request.
using SnapshotReader = std::function<StatusOr<JobSnapshot>(const Json&)>;

// POST /shunter/v1/jobs:watch, which docs/api.md describes. Vertex can only be polled; this waits
// for a job's next state or lines, so following a job costs no delay.
StatusOr<http::Response> WatchJob(const http::Request& request, const SnapshotReader& snapshot_of,
                                  const JobPaths& paths, JobEvents& events, Watcher& watcher);

}  // namespace shunter::jobs
