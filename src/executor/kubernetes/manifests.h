#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "executor/kubernetes/sizing.h"
#include "node/remote/launch.h"

// The objects of one attempt. Nothing here does any I/O.
namespace shunter::executor {

// On every object: the attempt, and the service that made it. On Jobs and pods: the place in the
// gang of the group's first replica.
inline constexpr const char* kAttemptLabel = "shunter/attempt";
inline constexpr const char* kServiceLabel = "shunter/service";
inline constexpr const char* kFirstLabel = "shunter/first";
inline constexpr const char* kReplicaContainer = "replica";

struct ClusterSite {
  std::string service_id;
  // The claim that holds `shared_folder`, or "" where nodes have that by its path.
  std::string claim;
  std::string shared_folder;
  // Set if pods get no volume of the service's.
  std::optional<node::RemoteLaunch> remote;
  // A PodTemplateSpec, or null.
  Json pod_template;
  // Kueue's LocalQueue, or "".
  std::string queue;
  bool has_jobsets = false;
  // The RuntimeClass that gives pods NVIDIA's GPUs, or "" if the cluster has none.
  std::string gpu_runtime;
};

// What a group's pods run.
struct PodImage {
  std::string name;
  // "" if it is known only once a pod has started.
  std::string digest;
  bool always_pull = false;
  // The words that go before the replica's own.
  Strings entrypoint;
};

struct Manifest {
  // Of its collection.
  std::string path;
  Json object;
};

inline constexpr const char* kServicesPath = "/api/v1/namespaces/{ns}/services";
inline constexpr const char* kSecretsPath = "/api/v1/namespaces/{ns}/secrets";
inline constexpr const char* kConfigMapsPath = "/api/v1/namespaces/{ns}/configmaps";
inline constexpr const char* kJobsPath = "/apis/batch/v1/namespaces/{ns}/jobs";
inline constexpr const char* kJobSetsPath =
    "/apis/jobset.x-k8s.io/v1alpha2/namespaces/{ns}/jobsets";

std::string JobNameOf(const node::AttemptSpec& spec, const node::Group& group);

// In the order in which to make them: what pods with no volume need, and then a headless Service
// and an Indexed Job for each group, or a JobSet where Kueue is to admit several groups as one.
std::vector<Manifest> ManifestsFor(const node::AttemptSpec& spec, const std::vector<PodSize>& sizes,
                                   const std::vector<PodImage>& images, const ClusterSite& site);

// Takes a PodTemplateSpec, or a Pod or PodTemplate that holds one. `path` is for errors.
StatusOr<Json> PodTemplateIn(Json pod, const std::string& path);

}  // namespace shunter::executor
