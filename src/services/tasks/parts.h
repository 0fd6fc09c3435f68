#pragma once

#include <functional>
#include <optional>
#include <string>

#include "api/operations/under_way.h"
#include "services/jobs/job_service.h"
#include "services/tuning/all_jobs.h"

namespace shunter::models {
class BatchService;
class EndpointService;
class Registry;
}  // namespace shunter::models

namespace shunter::tasks {

struct Parts {
  store::Store* store;
  const jobs::JobService* jobs;
  jobs::JobEvents* events;
  operations::Events* operation_events;
  const jobs::JobPaths* paths;
  storage::Buckets* buckets;
  const spec::MachineTable* machine_table;
  const tuning::AllJobs* all_jobs;
  models::Registry* registry;
  models::BatchService* batch_predictions;
  models::EndpointService* endpoints;
  // With the checks of who may call them. It is first used once the service runs.
  const rpc::MethodTable* methods;
};

// Writes more in the commit that stores a child, whose name it is given.
using AlsoStore = std::function<Status(store::Transaction&, const std::string& child)>;

// One try of a task, checked and ready to start. Dropping it leaves nothing to undo.
struct Launch {
  // Set for a task whose child is a custom job, as most are. The child is `job->job.name()`.
  std::optional<jobs::JobRecord> job;
  // For any other task: starts its child in a commit of its own. Unless the error is the store's as
  // a whole, the task fails with it.
  std::function<Status(const AlsoStore&)> start_alone;
  // For the log of the pipeline job.
  Strings notices;
};

}  // namespace shunter::tasks
