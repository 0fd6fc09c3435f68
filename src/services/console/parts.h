#pragma once

#include "api/store/store.h"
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
};

}  // namespace shunter::console
