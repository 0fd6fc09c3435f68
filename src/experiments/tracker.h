#pragma once

#include <map>
#include <string>

#include "base/failures.h"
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

  // It leaves the jobs up to the position `last_held` in the store alone.
  void Start(int64_t last_held);
  Nanos StalledFor() const { return thread_.StalledFor(); }
  // For a job that has just been stored.
  void Notice(const vertex::CustomJob& job);

 private:
  static constexpr Nanos kPauseAfterError = 10 * kSecond;

  // Returns when to run again.
  StatusOr<Nanos> RunOnce();
  // Says whether more is waiting.
  StatusOr<bool> Follow(const TrackedJob& tracked) const;
  // The same by the record's name, with a watch on the job. It keeps an error to itself.
  bool WatchAndFollow(const std::string& name, Watcher::Subscription& subscription);

  const Parts parts_;
  Event wake_;
  int64_t last_held_ = 0;
  Failures failures_{kPauseAfterError};
  // By the name of a job's record. They tell of its changes of state.
  std::map<std::string, Watcher::Subscription> subscriptions_;
  LoopThread thread_{&wake_};
};

}  // namespace shunter::experiments
