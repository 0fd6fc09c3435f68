#pragma once

#include "api/store/store.h"
#include "base/json.h"
#include "services/jobs/job_queue.h"

namespace shunter::jobs {

// Answers POST /shunter/v1/queue, which docs/queue.md describes. The request may have `jobs`, the
// ids of the only jobs to list, and `limit`, the most waiting ones.
StatusOr<Json> DescribeQueue(const JobQueue& queue, store::Store& store, const Json& request);

}  // namespace shunter::jobs
