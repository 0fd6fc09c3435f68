#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/mutex.h"
#include "executor/engine/engine.h"
#include "executor/kubernetes/cluster_api.h"
#include "executor/kubernetes/mirror.h"
#include "executor/kubernetes/pod_images.h"
#include "executor/kubernetes/pod_states.h"

namespace shunter::executor {

// Kubernetes, through its API. Three watches serve all attempts.
class KubernetesEngine final : public Engine {
 public:
  struct Options {
    Strings kubeconfig;
    std::string context;
    std::string name_space;
    // Where the attempts were submitted, or "" if that is not known. A context can be made to lead
    // to another cluster, whose lack of them says nothing.
    std::string server;
    // Tells this service's objects from another's in the same namespace.
    std::string service_id;
    std::string shared_folder;
    std::string claim;
    // Every node has `shared_folder` by that path. If unset, a cluster of one node has.
    std::optional<bool> host_path;
    std::string pod_template;
    std::string queue;
    Nanos start_deadline = 0;
    MapReader read_file;
  };

  explicit KubernetesEngine(Options options);

  std::string Name() const override { return "Kubernetes"; }
  Status CheckSetup() override;
  StatusOr<std::string> Describe() override;
  void Adapt(node::AttemptSpec& spec) const override;
  Status Submit(const node::AttemptSpec& spec, const Submission& submission) override;
  StatusOr<std::vector<EngineStatus>> Survey(
      std::span<const node::AttemptSpec* const> specs) override;
  Nanos SurveyPause() const override { return kSecond; }
  Status Release(const node::AttemptSpec& spec) override;

 private:
  // What the cluster has, as far as the service may know.
  struct Facts {
    std::vector<ClusterNode> nodes;
    std::string queue;
    bool has_jobsets = false;
    std::string gpu_runtime;
    Nanos time = 0;
  };

  struct Followed {
    PodJudge judge;
    // When to ask whether Jobs that the watch does not show are really gone.
    Nanos next_inquiry = 0;
    // The replicas that have been told their image's digest.
    std::set<size_t> told_digest;
  };

  // Null if there is none.
  StatusOr<Json> LoadPodTemplate() const;
  StatusOr<Facts> Learn();
  StatusOr<std::string> FindQueue();
  void StartWatches();
  void AwaitPods(const node::AttemptSpec& spec);
  StatusOr<std::map<std::string, AttemptObjects>> Gather();
  StatusOr<EngineStatus> JudgeMissingJobs(const node::AttemptSpec& spec, Followed& followed);
  EngineStatus JudgePods(const node::AttemptSpec& spec, const AttemptObjects& objects,
                         Followed& followed);

  const Options options_;
  ClusterApi api_;
  PodImages images_{&api_};
  Mutex facts_mutex_;
  Facts facts_ ABSL_GUARDED_BY(facts_mutex_);
  std::atomic<bool> has_queue_;

  // Only Survey() uses this.
  std::map<std::string, Followed> followed_;
  std::once_flag watches_started_;
  std::unique_ptr<Mirror> jobs_;
  std::unique_ptr<Mirror> pods_;
  std::unique_ptr<Mirror> warnings_;
};

}  // namespace shunter::executor
