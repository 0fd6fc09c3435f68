#pragma once

#include "base/watcher.h"
#include "http/message.h"
#include "jobs/gang_planner.h"
#include "jobs/job_service.h"

namespace shunter::jobs {

// POST /shunter/v1/jobs:watch, which docs/api.md describes. Vertex can only be polled; this waits
// for a job's next state or lines, so following a job costs no delay.
StatusOr<http::Response> WatchJob(const http::Request& request, const JobService& jobs,
                                  const GangPlanner& planner, Watcher& watcher);

}  // namespace shunter::jobs
