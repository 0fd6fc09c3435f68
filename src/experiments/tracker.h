#pragma once

#include <map>
#include <string>

#include "base/loop_thread.h"
#include "base/watcher.h"
#include "jobs/gang_planner.h"
#include "proto/tracking.pb.h"
#include "store/store.h"
#include "tensorboard/blobs.h"

namespace shunter::experiments {

// Follows the live jobs that name a Tensorboard or an experiment, on one thread: it uploads their
// event files as they grow, and ends their runs when they end. All that it knows is in the store.
class Tracker {
 public:
  struct Parts {
    store::Store* store;
    tensorboard::Blobs blobs;
    const jobs::GangPlanner* planner;
    Watcher* watcher;
  };

  explicit Tracker(Parts parts) : parts_(parts) {}

  void Start();
  // For a job that has just been stored.
  void Notice(const vertex::CustomJob& job);

 private:
  // Returns when to run again.
  StatusOr<Nanos> RunOnce();
  // Says whether more is waiting.
  StatusOr<bool> Follow(const TrackedJob& tracked) const;

  const Parts parts_;
  Event wake_;
  // By job. They tell of its changes of state.
  std::map<std::string, Watcher::Subscription> subscriptions_;
  LoopThread thread_{&wake_};
};

}  // namespace shunter::experiments
