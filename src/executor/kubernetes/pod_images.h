#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "executor/engine/engine.h"
#include "executor/kubernetes/cluster_api.h"
#include "executor/kubernetes/manifests.h"
#include "executor/registry/registry.h"

namespace shunter::executor {

// Decides which build of its image each pod runs, and finds that build's entry point, which
// Kubernetes itself never tells. Thread-safe.
class PodImages {
 public:
  explicit PodImages(ClusterApi* api) : api_(api) {}

  // One for each of the spec's groups. `pod_template` names the pull secrets.
  StatusOr<std::vector<PodImage>> Choose(const node::AttemptSpec& spec, const Json& pod_template,
                                         const Submission& submission);

  // A node has failed to pull `image`. True if it may still have a copy, as of an image
  // that was built there, which the job's next attempt will then ask for.
  bool FallBackToNodes(const node::AttemptSpec& spec, const std::string& image);

 private:
  // A job and an image.
  using Use = std::pair<std::string, std::string>;

  StatusOr<ImageConfig> ReadConfig(const std::string& image, const Json& pod_template,
                                   const Submission& submission);
  // Adds to `obstacles` why a secret could not be read.
  StatusOr<RegistryLogins> PullSecretsFor(const ImageName& image, const Json& pod_template,
                                          Strings& obstacles);

  ClusterApi* api_;
  Mutex mutex_;
  // The last that was read of each image, for when its registry is down.
  std::map<std::string, ImageConfig> configs_ ABSL_GUARDED_BY(mutex_);
  std::set<Use> unpullable_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::executor
