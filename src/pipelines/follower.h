#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/failures.h"
#include "base/loop_thread.h"
#include "base/watcher.h"
#include "jobs/gang_planner.h"
#include "store/store.h"

namespace google::cloud::aiplatform::v1 {
class TrainingPipeline;
}  // namespace google::cloud::aiplatform::v1

namespace shunter::pipelines {

inline constexpr std::string_view kPipelines = "trainingPipelines";

std::string BackingJobOf(const vertex::TrainingPipeline& pipeline);
bool HasEnded(const vertex::TrainingPipeline& pipeline);

// Keeps each live pipeline in step with its job, and registers its model when the job succeeds,
// whether or not anybody asks. Thread-safe.
class Follower {
 public:
  Follower(store::Store* store, const jobs::GangPlanner* planner, Watcher* watcher)
      : store_(store), planner_(planner), watcher_(watcher) {}

  // Takes over the pipelines that are live in the store, and starts its thread.
  void Start();
  Nanos StalledFor() const { return thread_.StalledFor(); }
  void Adopt(const vertex::TrainingPipeline& pipeline);

  // Loads the stored pipeline `name`, brought up to date.
  Status Settle(const std::string& name, vertex::TrainingPipeline& pipeline) const;

 private:
  static constexpr Nanos kPauseAfterError = 3 * kSecond;

  Status AdoptStored();
  // Says whether there is no more to do for it. The mutex is held.
  bool Follow(const std::string& name, Watcher::Subscription& subscription);
  // Returns when to run again.
  StatusOr<Nanos> RunOnce();
  Status Advance(store::Transaction& transaction, vertex::TrainingPipeline& pipeline) const;

  store::Store* store_;
  const jobs::GangPlanner* planner_;
  Watcher* watcher_;
  Event wake_;
  std::mutex mutex_;
  std::map<std::string, Watcher::Subscription> live_;
  Failures failures_{kPauseAfterError};
  bool has_scanned_ = false;
  LoopThread thread_{&wake_};
};

}  // namespace shunter::pipelines
