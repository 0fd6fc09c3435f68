#pragma once

#include <map>
#include <string>

#include "api/spec/job_shape.h"
#include "executor/engine/engine_executor.h"
#include "net/http/message.h"

namespace shunter::server {

struct Figures {
  std::string executor;
  Nanos start_time = 0;
  // Of ended states, since the start.
  std::map<vertex::JobState, int64_t> jobs;
  size_t tuning_jobs = 0;
  size_t pipeline_jobs = 0;
  size_t model_transfers = 0;
  size_t deployed_models = 0;
  int64_t refused_tokens = 0;
  std::map<std::string, executor::EngineExecutor::Health> engines;
  // Whose free space to tell, by what to call them.
  StringMap folders;
};

// In Prometheus's text format.
http::Response MetricsPage(const Figures& figures);

}  // namespace shunter::server
