#pragma once

#include "api/store/store.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_paths.h"
#include "services/jobs/job_secrets.h"
#include "services/projects/projects.h"
#include "services/storage/buckets.h"
#include "services/tasks/task_runner.h"

namespace shunter::pipelines {

// The other parts of the service that pipelines use.
struct Parts {
  store::Store* store;
  const tasks::TaskRunner* runner;
  const tuning::AllJobs* all_jobs;
  jobs::JobEvents* job_events;
  const jobs::JobPaths* paths;
  const jobs::JobSecrets* secrets;
  projects::Projects* projects;
  storage::Buckets* buckets;
  // The variables that describe a caller's software, with its credentials.
  std::function<StatusOr<StringMap>(const rpc::Caller&)> environment_of;
};

}  // namespace shunter::pipelines
