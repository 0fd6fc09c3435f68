#pragma once

#include <map>
#include <string>

#include "base/mutex.h"
#include "executor/engine/engine.h"
#include "executor/ray/bundles.h"
#include "executor/ray/ray_cluster.h"

namespace shunter::executor {

// Ray, whose machines share no folder with the service. An attempt is a placement group, which Ray
// places whole, with an actor that runs the agent of each replica.
class RayEngine final : public Engine {
 public:
  // Without a cluster, it can only be checked and described.
  explicit RayEngine(RayCluster* cluster) : cluster_(cluster) {}

  std::string Name() const override { return "Ray"; }
  Status CheckSetup() override;
  StatusOr<std::string> Describe() override;
  void Adapt(node::AttemptSpec& spec) const override;
  Status Submit(const node::AttemptSpec& spec, const Submission& submission) override;
  StatusOr<std::vector<EngineStatus>> Survey(
      std::span<const node::AttemptSpec* const> specs) override;
  Nanos SurveyPause() const override { return kSecond; }
  Status Release(const node::AttemptSpec& spec) override;

 private:
  struct Followed {
    // What Ray was last asked for; null if this service has not asked.
    Json bundles;
    // When the first of its agents was seen to have been told to end.
    Nanos ending_since = 0;
  };

  StatusOr<Json> Call(const Json& request);
  // Asks Ray for a gang that is not placed, unless it has been asked for the same.
  StatusOr<EngineStatus> Offer(const node::AttemptSpec& spec, bool is_known)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  StatusOr<EngineStatus> Follow(const node::AttemptSpec& spec, const Json& gang,
                                const RayMachines& nodes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // `placement` has each replica's machine as it was, and `nodes` all that Ray now knows.
  EngineStatus ExplainEnds(const node::AttemptSpec& spec, const Json& ends,
                           const RayMachines& placement, const RayMachines& nodes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  RayCluster* const cluster_;
  // Held through each call, so that a survey never offers a gang that is being released.
  Mutex mutex_;
  // By attempt.
  std::map<std::string, Followed> followed_ ABSL_GUARDED_BY(mutex_);
};

// The name of each replica's machine, in the gang's order; none until the attempt is placed.
Strings MachinesOfAttempt(const node::AttemptFolder& folder);

}  // namespace shunter::executor
