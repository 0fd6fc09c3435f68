#pragma once

#include "api/store/store.h"
#include "base/controller.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_paths.h"
#include "services/tracking/tensorboard/blobs.h"

namespace shunter::experiments {

// Follows the live jobs that name a Tensorboard or an experiment: it uploads their event files as
// they grow, and ends their runs when they end. All that it knows is in the store. Thread-safe.
class Tracker {
 public:
  struct Parts {
    store::Store* store;
    tensorboard::Blobs blobs;
    const jobs::JobPaths* paths;
    jobs::JobEvents* events;
  };

  // It leaves the jobs up to the position `last_held` in the store alone.
  Tracker(Parts parts, int64_t last_held);

  void Start() { controller_.Start(); }
  Nanos StalledFor() const { return controller_.StalledFor(); }

 private:
  const Parts parts_;
  Controller controller_;
  const jobs::JobEvents::Subscription on_new_job_;
};

}  // namespace shunter::experiments
