#pragma once

#include "base/watcher.h"
#include "jobs/job_events.h"
#include "jobs/job_paths.h"
#include "projects/projects.h"
#include "store/store.h"

namespace shunter::console {

struct Parts {
  store::Store* store;
  projects::Projects* projects;
  const jobs::JobPaths* paths;
  const StateFolder* state;
  jobs::JobEvents* events;
  Watcher* watcher;
};

}  // namespace shunter::console
