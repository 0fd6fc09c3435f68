#pragma once

#include "base/watcher.h"
#include "jobs/gang_planner.h"
#include "projects/projects.h"
#include "store/store.h"

namespace shunter::console {

struct Parts {
  store::Store* store;
  projects::Projects* projects;
  const jobs::GangPlanner* planner;
  const StateFolder* state;
  Watcher* watcher;
};

}  // namespace shunter::console
