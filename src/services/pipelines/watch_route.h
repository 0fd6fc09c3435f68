#pragma once

#include "api/store/store.h"
#include "net/http/message.h"
#include "services/pipelines/run_events.h"

namespace shunter::pipelines {

// POST /shunter/v1/pipelineJobs:watch, which docs/api.md describes. It waits for a run to change,
// and gives only the tasks that did.
StatusOr<http::Response> WatchRun(const http::Request& request, store::Store& store,
                                  RunEvents& events);

}  // namespace shunter::pipelines
