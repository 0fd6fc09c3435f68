#include "executor/kubernetes/manifests.h"

#include <algorithm>

#include "executor/engine/tool.h"
#include "executor/kubernetes/remote_pods.h"
#include "node/agent/agent.h"
#include "node/agent/image_digest.h"

namespace shunter::executor {
namespace {

constexpr const char* kIndexVariable = "JOB_COMPLETION_INDEX";

// Kubernetes would expand $(NAME).
std::string Literal(std::string_view text) { return ReplaceAll(text, "$", "$$"); }

// Maps are merged. Lists are joined, but items of one name, or one mount path, are merged.
void Merge(const Json& top, Json& base) {
  if (top.is_object() && base.is_object()) {
    for (const auto& item : top.items()) Merge(item.value(), base[item.key()]);
  } else if (top.is_array() && base.is_array()) {
    for (const Json& item : top) {
      const std::string key = item.contains("mountPath") ? "mountPath" : "name";
      const auto same = std::ranges::find_if(base, [&](const Json& other) {
        return item.contains(key) && JsonField(other, key) == item[key];
      });
      if (same == base.end()) {
        base.push_back(item);
      } else {
        Merge(item, *same);
      }
    }
  } else {
    base = top;
  }
}

Json ResourcesOf(const node::Resources& asked, const PodSize& size) {
  Json resources = {{"requests", Json::object()}, {"limits", Json::object()}};
  if (size.millicpus > 0) resources["requests"]["cpu"] = Format("{}m", size.millicpus);
  if (size.memory_mib > 0) {
    resources["requests"]["memory"] = Format("{}Mi", size.memory_mib);
    if (asked.memory_is_limit) resources["limits"]["memory"] = Format("{}Mi", asked.memory_mib);
  }
  if (size.devices > 0) resources["limits"][size.device] = size.devices;
  return resources;
}

void AddVolumes(const node::AttemptSpec& spec, const ClusterSite& site, Json& pod_spec,
                Json& container) {
  // It counts towards the container's memory, and has no other limit.
  Json volumes = Json::array({{{"name", "shm"}, {"emptyDir", {{"medium", "Memory"}}}}});
  Json mounts = Json::array({{{"name", "shm"}, {"mountPath", "/dev/shm"}}});
  if (site.remote) AddRemoteVolumes(volumes, mounts);
  if (!site.claim.empty())
    volumes.push_back(
        {{"name", "shunter"}, {"persistentVolumeClaim", {{"claimName", site.claim}}}});
  for (const node::Bind& bind : site.remote ? std::vector<node::Bind>() : spec.binds) {
    Json mount = {{"name", "shunter"}, {"mountPath", bind.target}, {"readOnly", bind.read_only}};
    if (site.claim.empty()) {
      mount["name"] = Format("shunter-{}", volumes.size());
      volumes.push_back(
          {{"name", mount["name"]},
           {"hostPath", {{"path", bind.source}, {"type", bind.is_file ? "File" : "Directory"}}}});
    } else if (bind.source.starts_with(site.shared_folder + "/")) {
      mount["subPath"] = bind.source.substr(site.shared_folder.size() + 1);
    } else {
      continue;  // A bucket elsewhere is for the pod template to mount.
    }
    mounts.push_back(std::move(mount));
  }
  for (const node::Share& share : spec.gang.shares) {
    const std::string name = Format("nfs-{}", volumes.size());
    volumes.push_back({{"name", name}, {"nfs", {{"server", share.server}, {"path", share.path}}}});
    mounts.push_back({{"name", name}, {"mountPath", share.target}});
  }
  pod_spec["volumes"] = std::move(volumes);
  container["volumeMounts"] = std::move(mounts);
}

void AddAgent(const node::AttemptSpec& spec, const node::Group& group, const PodImage& image,
              const ClusterSite& site, Json& container) {
  Strings command = site.remote ? BootstrapCommand(*site.remote, group.first, kIndexVariable)
                                : node::AgentCommand(spec, group.first, kIndexVariable);
  if (site.remote) container["env"].push_back(TicketVariable(spec));
  Append(command, image.entrypoint);
  for (const std::string& word : command) container["command"].push_back(Literal(word));
  StringMap variables;
  if (!image.digest.empty()) variables[node::kImageDigestVariable] = image.digest;
  // CUDA's images ask for every GPU of the node with this.
  if (group.like->resources.gpus == 0) variables["NVIDIA_VISIBLE_DEVICES"] = "void";
  for (const auto& [name, value] : variables)
    container["env"].push_back({{"name", name}, {"value", Literal(value)}});
}

Json LabelsOf(const node::AttemptSpec& spec, const ClusterSite& site) {
  return {{kAttemptLabel, spec.Id()}, {kServiceLabel, site.service_id}};
}

Json JobOf(const node::AttemptSpec& spec, const node::Group& group, const PodSize& size,
           const PodImage& image, const ClusterSite& site) {
  Json labels = LabelsOf(spec, site);
  labels[kFirstLabel] = std::to_string(group.first);
  // What the site's template may change. The agent gives root up for the owner of the files.
  Json container = {{"name", kReplicaContainer},
                    {"imagePullPolicy", image.always_pull ? "Always" : "IfNotPresent"},
                    {"terminationMessagePolicy", "FallbackToLogsOnError"}};
  Json pod_spec = {{"automountServiceAccountToken", false},
                   {"enableServiceLinks", false},
                   {"securityContext", {{"runAsUser", 0}}}};
  AddVolumes(spec, site, pod_spec, container);
  if (!size.tolerations.empty()) pod_spec["tolerations"] = size.tolerations;
  if (size.device.starts_with("nvidia.com/") && !site.gpu_runtime.empty())
    pod_spec["runtimeClassName"] = site.gpu_runtime;
  pod_spec["containers"] = Json::array({container});
  Json pod = {{"spec", pod_spec}};
  if (site.pod_template.is_object()) Merge(site.pod_template, pod);

  container = {{"name", kReplicaContainer},
               {"image", image.name},
               {"resources", ResourcesOf(group.like->resources, size)}};
  AddAgent(spec, group, image, site, container);
  pod_spec = {{"restartPolicy", "Never"},
              {"nodeSelector", size.node_selector},
              {"containers", Json::array({container})}};
  if (site.remote) pod_spec["containers"].push_back(MounterContainer(image.name));
  if (spec.gang.replicas.size() > 1) pod_spec["subdomain"] = spec.Id();
  Merge({{"metadata", {{"labels", labels}}}, {"spec", pod_spec}}, pod);

  return {{"metadata", {{"labels", labels}}},
          {"spec",
           {{"completionMode", "Indexed"},
            {"completions", group.count},
            {"parallelism", group.count},
            {"backoffLimit", 0},
            {"template", pod}}}};
}

Json Named(Json object, std::string_view version, std::string_view kind, const std::string& name,
           const std::string& queue = "") {
  object["apiVersion"] = version;
  object["kind"] = kind;
  object["metadata"]["name"] = name;
  if (!queue.empty()) {
    object["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = queue;
    object["spec"]["suspend"] = true;
  }
  return object;
}

}  // namespace

std::string JobNameOf(const node::AttemptSpec& spec, const node::Group& group) {
  return Format("{}-{}", spec.Id(), Cut(group.like->name, "-").first);
}

std::vector<Manifest> ManifestsFor(const node::AttemptSpec& spec, const std::vector<PodSize>& sizes,
                                   const std::vector<PodImage>& images, const ClusterSite& site) {
  const std::vector<node::Group> groups = spec.Groups();
  const Json metadata = {{"labels", LabelsOf(spec, site)}};
  std::vector<Manifest> manifests;
  if (site.remote) {
    const Json secret = {{"metadata", metadata},
                         {"stringData", {{kTicketKey, site.remote->ticket}}}};
    manifests = {{.path = kConfigMapsPath,
                  .object = Named(BootstrapConfigMap(), "v1", "ConfigMap", BootstrapName())},
                 {.path = kSecretsPath, .object = Named(secret, "v1", "Secret", spec.Id())}};
  }
  if (groups.size() > 1 && !site.queue.empty() && site.has_jobsets) {
    // It makes the headless Service itself.
    Json set = {{"metadata", metadata}, {"spec", {{"network", {{"subdomain", spec.Id()}}}}}};
    for (size_t i = 0; i < groups.size(); ++i) {
      set["spec"]["replicatedJobs"].push_back(
          {{"name", Cut(groups[i].like->name, "-").first},
           {"replicas", 1},
           {"template", JobOf(spec, groups[i], sizes[i], images[i], site)}});
    }
    manifests.push_back(
        {.path = kJobSetsPath,
         .object = Named(set, "jobset.x-k8s.io/v1alpha2", "JobSet", spec.Id(), site.queue)});
    return manifests;
  }
  if (spec.gang.replicas.size() > 1) {
    const Json service = {{"metadata", metadata},
                          {"spec",
                           {{"clusterIP", "None"},
                            {"publishNotReadyAddresses", true},
                            {"selector", {{kAttemptLabel, spec.Id()}}}}}};
    manifests.push_back(
        {.path = kServicesPath, .object = Named(service, "v1", "Service", spec.Id())});
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    manifests.push_back(
        {.path = kJobsPath,
         .object = Named(JobOf(spec, groups[i], sizes[i], images[i], site), "batch/v1", "Job",
                         JobNameOf(spec, groups[i]), site.queue)});
  }
  return manifests;
}

StatusOr<Json> PodTemplateIn(Json pod, const std::string& path) {
  if (JsonString(pod, "kind") == "PodTemplate") pod = Json(JsonField(pod, "template"));
  if (!pod.is_object()) return FailedPrecondition("{} has no `template`.", path);
  pod.erase("apiVersion");
  pod.erase("kind");
  for (const auto& item : pod.items()) {
    if ((item.key() != "metadata" && item.key() != "spec") || !item.value().is_object()) {
      return FailedPrecondition(
          "{} has {} at its top, and a pod template has only the maps `metadata` and `spec` there.",
          path, Quoted(item.key()));
    }
  }
  if (pod.contains("metadata")) pod["metadata"].erase("name");
  for (const Json& container : JsonField(JsonField(pod, "spec"), "containers")) {
    if (JsonString(container, "name") != kReplicaContainer && !container.contains("image")) {
      return FailedPrecondition(
          "{} has a container with no image. To change the job's own, name it \"{}\".", path,
          kReplicaContainer);
    }
  }
  return pod;
}

}  // namespace shunter::executor
