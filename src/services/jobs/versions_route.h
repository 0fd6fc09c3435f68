#pragma once

#include <string>

#include "net/http/message.h"
#include "services/jobs/job_paths.h"

namespace shunter::jobs {

// POST /shunter/v1/jobs:versions, which docs/api.md describes. `name` is the job's stored name.
StatusOr<http::Response> AnswerVersions(const std::string& name, const JobPaths& paths);

}  // namespace shunter::jobs
