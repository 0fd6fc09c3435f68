#include "executor/kubernetes/kubernetes_engine.h"

#include <algorithm>
#include <set>

#include "net/tcp.h"
#include "node/agent/claims.h"
#include "node/agent/image_digest.h"

namespace shunter::executor {
namespace {

// For what the service can do without.
Status UnlessHidden(const Status& status) {
  return absl::IsPermissionDenied(status) ? OkStatus() : UnlessNotFound(status);
}

// Made before a JobSet is, so that the attempt is cleared away by what it was submitted as.
std::string JobSetMarkOf(const node::AttemptSpec& spec) { return spec.path + "/jobset"; }

// The paths of the objects that run its pods.
Strings WorkloadsOf(const node::AttemptSpec& spec) {
  if (Exists(JobSetMarkOf(spec))) return {Format("{}/{}", kJobSetsPath, spec.Id())};
  Strings paths;
  for (const node::Group& group : spec.Groups())
    paths.push_back(Format("{}/{}", kJobsPath, JobNameOf(spec, group)));
  return paths;
}

// The bootstrap has no room for a resolver.
StatusOr<node::RemoteLaunch> LaunchByAddress(const node::AttemptSpec& spec) {
  ASSIGN_OR_RETURN(node::RemoteLaunch launch, node::RemoteLaunchOf(spec));
  Endpoint service = Endpoint::Parse(launch.address).value_or(Endpoint());
  for (const std::string& address : AddressesOf(service.host)) {
    if (Contains(address, ":")) continue;
    service.host = address;
    launch.address = service.Text();
    return launch;
  }
  return FailedPrecondition(
      "Pods are to reach the service at {}, which has no IPv4 address here. Set `advertise` in the "
      "configuration to one that they can reach.",
      service.host);
}

// Only a replica that installs packages waits for this.
void ReportImageDigests(const node::AttemptSpec& spec, const std::vector<Json>& pods,
                        std::set<size_t>& told) {
  for (const Json& pod : pods) {
    const size_t index = ReplicaIndexOf(pod);
    const std::string image = JsonString(pod, "image_id");
    if (image.empty() || index >= spec.gang.replicas.size()) continue;
    const node::Replica& replica = spec.gang.replicas[index];
    if (replica.python.packages.empty() || !told.insert(index).second) continue;
    // The id is a digest, with or without a repository before it.
    node::ReportImageDigest(spec.Folder(), replica.name, image.substr(image.find('@') + 1))
        .IgnoreError();
  }
}

}  // namespace

KubernetesEngine::KubernetesEngine(Options options)
    : options_(std::move(options)),
      api_({.kubeconfig = options_.kubeconfig,
            .context = options_.context,
            .name_space = options_.name_space,
            .read_file = options_.read_file,
            .on_request = [this] { CountCall(); }}),
      has_queue_(!options_.queue.empty()) {}

Status KubernetesEngine::CheckSetup() {
  RETURN_IF_ERROR(api_.Where().status());
  return LoadPodTemplate().status();
}

StatusOr<Json> KubernetesEngine::LoadPodTemplate() const {
  if (options_.pod_template.empty()) return Json();
  ASSIGN_OR_RETURN(Json file, options_.read_file(options_.pod_template));
  return PodTemplateIn(std::move(file), options_.pod_template);
}

StatusOr<std::string> KubernetesEngine::Describe() {
  ASSIGN_OR_RETURN(const std::string where, api_.Where());
  RETURN_IF_ERROR(api_.Get(Format("{}?limit=1", kJobsPath)).status());
  ASSIGN_OR_RETURN(const Facts facts, Learn());
  return Format("Kubernetes at {}; {}; {}", where,
                facts.nodes.empty() ? "nodes not listed" : Counted(std::ssize(facts.nodes), "node"),
                facts.queue.empty() ? "no Kueue" : "Kueue's queue " + facts.queue);
}

void KubernetesEngine::Adapt(node::AttemptSpec& spec) const {
  spec.addressing = node::Addressing::kOwnAddress;
  if (has_queue_) return;
  std::set<std::string> kinds;
  for (const node::Replica& replica : spec.gang.replicas)
    kinds.insert(replica.resources.accelerator);
  spec.lane = "nodes with " + *kinds.rbegin();
}

// The queue that Kueue itself takes for the default, or the only one.
StatusOr<std::string> KubernetesEngine::FindQueue() {
  if (!options_.queue.empty()) return options_.queue;
  const StatusOr<Json> group = api_.Get("/apis/kueue.x-k8s.io");
  RETURN_IF_ERROR(UnlessHidden(group.status()));
  if (!group.ok()) return "";
  Strings names;
  RETURN_IF_ERROR(UnlessHidden(
      api_.List(Format("/apis/{}/namespaces/{{ns}}/localqueues",
                       JsonString(JsonField(*group, "preferredVersion"), "groupVersion")),
                [&](const Json& queue) {
                  names.push_back(JsonString(JsonField(queue, "metadata"), "name"));
                })
          .status()));
  if (names.size() == 1) return names.front();
  return std::ranges::count(names, "default") > 0 ? "default" : "";
}

StatusOr<KubernetesEngine::Facts> KubernetesEngine::Learn() {
  const MutexLock lock(facts_mutex_);
  if (NowNanos() - facts_.time < kMinute) return facts_;
  Facts facts{.time = NowNanos()};
  RETURN_IF_ERROR(UnlessHidden(api_.List("/api/v1/nodes",
                                         [&](const Json& node) {
                                           if (auto parsed = ParseNode(node))
                                             facts.nodes.push_back(*std::move(parsed));
                                         })
                                   .status()));
  // On k3s NVIDIA's runtime is not the default, and a pod without it gets no GPU and no error.
  const Status runtime = api_.Get("/apis/node.k8s.io/v1/runtimeclasses/nvidia").status();
  RETURN_IF_ERROR(UnlessHidden(runtime));
  if (runtime.ok()) facts.gpu_runtime = "nvidia";
  ASSIGN_OR_RETURN(facts.queue, FindQueue());
  if (!facts.queue.empty()) {
    const Status jobsets = api_.Get("/apis/jobset.x-k8s.io/v1alpha2").status();
    RETURN_IF_ERROR(UnlessHidden(jobsets));
    facts.has_jobsets = jobsets.ok();
  }
  has_queue_ = !facts.queue.empty();
  return facts_ = std::move(facts);
}

Status KubernetesEngine::Submit(const node::AttemptSpec& spec, const Submission& submission) {
  ASSIGN_OR_RETURN(const Facts facts, Learn());
  ClusterSite site{.service_id = options_.service_id,
                   .claim = options_.claim,
                   .shared_folder = options_.shared_folder,
                   .queue = facts.queue,
                   .has_jobsets = facts.has_jobsets,
                   .gpu_runtime = facts.gpu_runtime};
  ASSIGN_OR_RETURN(site.pod_template, LoadPodTemplate());
  if (options_.claim.empty() && !options_.host_path.value_or(facts.nodes.size() <= 1)) {
    ASSIGN_OR_RETURN(site.remote, LaunchByAddress(spec));
  }
  Strings notices;
  ASSIGN_OR_RETURN(const std::vector<PodSize> sizes,
                   SizePods(spec, facts.nodes, site.pod_template, notices));
  for (const std::string& notice : notices) submission.warn(notice);
  ASSIGN_OR_RETURN(const std::vector<PodImage> images,
                   images_.Choose(spec, site.pod_template, submission));
  for (const auto& [path, object] : ManifestsFor(spec, sizes, images, site)) {
    if (path == kJobSetsPath) RETURN_IF_ERROR(WriteFile(JobSetMarkOf(spec), ""));
    Status made = api_.Create(path, object);
    if (absl::IsUnavailable(made) || absl::IsResourceExhausted(made)) return made;
    if (!made.ok()) return FailedPrecondition("Kubernetes refuses the job. {}", MessageOf(made));
  }
  submission.inform(
      Format("Submitted to Kubernetes with the label {}={}.", kAttemptLabel, spec.Id()));
  return OkStatus();
}

void KubernetesEngine::StartWatches() {
  std::call_once(watches_started_, [this] {
    const std::string own = Format("?labelSelector={}%3D{}", kServiceLabel, options_.service_id);
    const auto mirror = [this](std::string path, Json (*digest)(const Json&)) {
      return std::make_unique<Mirror>(&api_, Mirror::Options{.path = std::move(path),
                                                             .digest = digest,
                                                             .on_change = [this] { Announce(); }});
    };
    jobs_ = mirror(kJobsPath + own, DigestJob);
    pods_ = mirror("/api/v1/namespaces/{ns}/pods" + own, DigestPod);
    warnings_ = mirror("/api/v1/namespaces/{ns}/events?fieldSelector=type%3DWarning", DigestEvent);
  });
}

StatusOr<std::map<std::string, AttemptObjects>> KubernetesEngine::Gather() {
  StartWatches();
  std::map<std::string, AttemptObjects> all;
  const auto into = [&](std::vector<Json> AttemptObjects::* list) {
    return [&all, list](const std::string& /*name*/, const Json& object) {
      (all[JsonString(object, "attempt")].*list).push_back(object);
    };
  };
  RETURN_IF_ERROR(pods_->ForEach(into(&AttemptObjects::pods)));
  RETURN_IF_ERROR(jobs_->ForEach(into(&AttemptObjects::jobs)));
  warnings_
      ->ForEach([&](const std::string& name, const Json& event) {
        into(event.contains("failed_pulls") ? &AttemptObjects::failed_pulls
                                            : &AttemptObjects::warnings)(name, event);
      })
      .IgnoreError();
  return all;
}

// A watch lags a little, and a JobSet makes its Jobs later still.
StatusOr<EngineStatus> KubernetesEngine::JudgeMissingJobs(const node::AttemptSpec& spec,
                                                          Followed& followed) {
  if (followed.next_inquiry == 0) followed.next_inquiry = NowNanos() + (2 * kSecond);
  if (NowNanos() < followed.next_inquiry) return EngineStatus();
  for (const std::string& path : WorkloadsOf(spec)) {
    const StatusOr<Json> found = api_.Get(path);
    if (absl::IsNotFound(found.status()) && !options_.server.empty() &&
        api_.Server() != options_.server)
      return Unreachable(
          Format("It is on {}, and its context now leads to {}.", options_.server, api_.Server()));
    if (absl::IsNotFound(found.status()) ||
        JsonField(found.value_or(Json()), "metadata").contains("deletionTimestamp"))
      return EngineStatus{
          .whole = Refused(Format("{} was deleted from outside shunter.", BaseName(path)))};
    RETURN_IF_ERROR(found.status());
  }
  followed.next_inquiry = NowNanos() + kMinute;
  return EngineStatus();
}

EngineStatus KubernetesEngine::JudgePods(const node::AttemptSpec& spec,
                                         const AttemptObjects& objects, Followed& followed) {
  ReportImageDigests(spec, objects.pods, followed.told_digest);
  // The folders of jobs that only wait are left alone.
  const bool waits =
      !objects.pods.empty() &&
      std::ranges::none_of(objects.pods, [](const Json& pod) { return pod["placed"] == true; });
  const Strings arrived =
      waits ? Strings() : node::ClaimedReplicas(spec.Folder()).value_or(Strings());
  EngineStatus engine_status = followed.judge.Look(spec, objects, arrived, NowNanos());
  for (const Json& pod : objects.pods) {
    if (!FailsToPull(pod) || ReplicaIndexOf(pod) >= spec.gang.replicas.size()) continue;
    const node::Replica& replica = spec.gang.replicas[ReplicaIndexOf(pod)];
    const auto end = engine_status.ended.find(replica.name);
    if (end == engine_status.ended.end() || !images_.FallBackToNodes(spec, replica.image)) continue;
    return {.whole = supervisor::Exit{
                .cause = supervisor::Exit::Cause::kWithdrawn,
                .detail = Format("A node cannot pull {}. {}", replica.image,
                                 JsonString(JsonField(pod, "waiting"), "message"))}};
  }
  return engine_status;
}

StatusOr<std::vector<EngineStatus>> KubernetesEngine::Survey(
    std::span<const node::AttemptSpec* const> specs) {
  ASSIGN_OR_RETURN(auto all, Gather());
  std::set<std::string> ids;
  std::vector<EngineStatus> engine_statuses;
  for (const node::AttemptSpec* spec : specs) {
    const std::string& id = *ids.insert(spec->Id()).first;
    Followed& followed =
        followed_.try_emplace(id, Followed{.judge = PodJudge(options_.start_deadline)})
            .first->second;
    AttemptObjects& objects = all[id];
    std::erase_if(objects.jobs,
                  [](const Json& job) { return !JsonString(job, "deleted").empty(); });
    if (objects.jobs.size() < spec->Groups().size()) {
      ASSIGN_OR_RETURN(engine_statuses.emplace_back(), JudgeMissingJobs(*spec, followed));
      continue;
    }
    followed.next_inquiry = 0;
    engine_statuses.push_back(JudgePods(*spec, objects, followed));
  }
  std::erase_if(followed_, [&](const auto& entry) { return !ids.contains(entry.first); });
  return engine_statuses;
}

Status KubernetesEngine::Release(const node::AttemptSpec& spec) {
  for (const std::string& path : WorkloadsOf(spec)) RETURN_IF_ERROR(api_.Delete(path));
  if (spec.gang.replicas.size() > 1)
    RETURN_IF_ERROR(api_.Delete(Format("{}/{}", kServicesPath, spec.Id())));
  if (Exists(spec.Folder().Secret()))
    RETURN_IF_ERROR(api_.Delete(Format("{}/{}", kSecretsPath, spec.Id())));
  AwaitPods(spec);
  return OkStatus();
}

// A container that is made after the attempt's folder has gone would make the folder again.
void KubernetesEngine::AwaitPods(const node::AttemptSpec& spec) {
  constexpr Nanos kLongestWait = 45 * kSecond;
  StartWatches();
  for (const Nanos deadline = NowNanos() + kLongestWait; NowNanos() < deadline;
       SleepFor(100 * kMillisecond)) {
    bool starting = false;
    const Status listed = pods_->ForEach([&](const std::string& /*name*/, const Json& pod) {
      starting = starting || (pod["attempt"] == spec.Id() && pod["placed"] == true &&
                              pod["phase"] == "Pending");
    });
    if (!listed.ok() || !starting) return;
  }
}

}  // namespace shunter::executor
