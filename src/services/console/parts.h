#pragma once

#include <functional>

#include "api/spec/machine_table.h"
#include "api/store/store.h"
#include "base/json.h"
#include "base/watcher.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_paths.h"
#include "services/projects/projects.h"
#include "services/storage/buckets.h"

namespace shunter::console {

struct Parts {
  store::Store* store;
  projects::Projects* projects;
  const jobs::JobPaths* paths;
  const StateFolder* state;
  jobs::JobEvents* events;
  Watcher* watcher;
  const storage::Buckets* buckets;
  const spec::MachineTable* machine_table;
  // As POST /shunter/v1/queue and GET /shunter/v1/machines answer.
  std::function<StatusOr<Json>(const Json& request)> describe_queue;
  std::function<StatusOr<Json>()> list_machines;
};

}  // namespace shunter::console
