#include "executor/kubernetes/pod_states.h"

#include <algorithm>
#include <csignal>

#include "base/image_names.h"
#include "executor/engine/tool.h"
#include "executor/kubernetes/manifests.h"

namespace shunter::executor {
namespace {

using supervisor::Exit;

constexpr Nanos kPatienceWithErrors = 15 * kSecond;
// The kubelet waits 10 seconds after the first, and 20 after the second.
constexpr int64_t kMaxFailedPulls = 3;

Json Identity(const Json& object) {
  const Json& metadata = JsonField(object, "metadata");
  const Json& labels = JsonField(metadata, "labels");
  return {{"attempt", JsonString(labels, kAttemptLabel)},
          {"first", JsonInt(labels, kFirstLabel)},
          {"name", JsonString(metadata, "name")},
          {"deleted", JsonString(metadata, "deletionTimestamp")}};
}

// "" unless the object has a condition of this type and status.
std::string Condition(const Json& object, std::string_view type, std::string_view status) {
  for (const Json& condition : JsonField(JsonField(object, "status"), "conditions")) {
    if (JsonString(condition, "type") != type || JsonString(condition, "status") != status)
      continue;
    const std::string message = JsonString(condition, "message");
    return message.empty() ? std::string(type) : message;
  }
  return "";
}

bool HasAny(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return Contains(text, phrase); });
}

Exit ExplainEnd(const Json& pod, bool arrived) {
  const Json& end = JsonField(pod, "terminated");
  const std::string name = JsonString(pod, "name");
  const std::string message = LastWords(JsonString(pod, "message"));
  if (const std::string why = JsonString(pod, "disruption"); !why.empty()) return Preempted(why);
  if (JsonString(pod, "reason") == "Evicted") return Preempted(message);
  if (!JsonString(pod, "deleted").empty()) return Lost(Format("The pod {} was deleted.", name));
  const int64_t code = JsonInt(end, "exitCode");
  // The reason is also given if only a child of the command was killed, however long ago.
  if (JsonString(end, "reason") == "OOMKilled" && code == 128 + SIGKILL)
    return {.cause = Exit::Cause::kOutOfMemory};
  const std::string said = LastWords(JsonString(end, "message"));
  if (arrived || end.is_null() || code > 128)
    return Lost(
        std::string(Trim(Format("The pod {} ended. {}", name, message.empty() ? said : message))));
  return Refused(Format("The pod {} exited with status {} before its command could run. {}", name,
                        code, said));
}

// No node is merely full or away, so waiting would not help.
bool IsKeptOutByTaints(const Json& pod) {
  const std::string why = JsonString(pod, "unschedulable");
  return Contains(why, "untolerated taint") &&
         !HasAny(why, {"Insufficient", "Too many pods", "unschedulable", "node.kubernetes.io/"});
}

// The reason for which one of the attempt's objects is held up, if it has one.
std::string HoldUp(const AttemptObjects& objects) {
  for (const Json& pod : objects.pods) {
    if (const std::string why = JsonString(pod, "unschedulable"); !why.empty())
      return "A pod cannot be placed yet: " + why;
    const Json& waiting = JsonField(pod, "waiting");
    if (const std::string why = JsonString(waiting, "message"); !why.empty())
      return Format("A pod waits: {}: {}", JsonString(waiting, "reason"), why);
  }
  if (!objects.warnings.empty())
    return "Kubernetes says: " + JsonString(objects.warnings.back(), "message");
  const auto suspended = [](const Json& job) { return JsonField(job, "suspended") == true; };
  return std::ranges::any_of(objects.jobs, suspended) ? "The job waits for Kueue to admit it." : "";
}

}  // namespace

Json DigestJob(const Json& job) {
  Json digest = Identity(job);
  digest["suspended"] = JsonField(JsonField(job, "spec"), "suspend") == true;
  digest["ended"] = !Condition(job, "Failed", "True").empty() ||
                    !Condition(job, "FailureTarget", "True").empty() ||
                    !Condition(job, "Complete", "True").empty();
  return digest;
}

Json DigestPod(const Json& pod) {
  Json digest = Identity(pod);
  const Json& status = JsonField(pod, "status");
  digest["index"] = JsonInt(JsonField(JsonField(pod, "metadata"), "annotations"),
                            "batch.kubernetes.io/job-completion-index");
  digest["placed"] = !JsonString(JsonField(pod, "spec"), "nodeName").empty();
  for (const char* field : {"phase", "reason", "message"})
    digest[field] = JsonString(status, field);
  digest["unschedulable"] = Condition(pod, "PodScheduled", "False");
  digest["disruption"] = Condition(pod, "DisruptionTarget", "True");
  for (const Json& container : JsonField(status, "containerStatuses")) {
    if (JsonString(container, "name") != kReplicaContainer) continue;
    digest["image_id"] = JsonString(container, "imageID");
    if (container.contains("state")) digest.update(container["state"]);
  }
  return digest;
}

Json DigestEvent(const Json& event) {
  // An object's name begins with its attempt's: jJOB-NUMBER.
  const std::string name = JsonString(JsonField(event, "involvedObject"), "name");
  const Strings parts = Split(name, '-');
  if (parts.size() < 2 || !parts[0].starts_with('j')) return nullptr;
  const std::string reason = JsonString(event, "reason");
  const std::string message = JsonString(event, "message");
  Json digest = {{"attempt", Format("{}-{}", parts[0], parts[1])}, {"message", message}};
  if (message.starts_with("Failed to pull image") && !Contains(message, "QPS exceeded")) {
    digest["pod"] = name;
    digest["failed_pulls"] = std::max<int64_t>(JsonInt(event, "count"), 1);
    return digest;
  }
  // The others are told by the pod's own status.
  const bool useful = reason == "FailedCreate" || reason == "FailedMount" ||
                      reason == "FailedAttachVolume" || reason == "FailedCreatePodSandBox";
  return useful ? digest : Json();
}

size_t ReplicaIndexOf(const Json& pod) { return JsonInt(pod, "first") + JsonInt(pod, "index"); }

bool FailsToPull(const Json& pod) {
  return Contains(JsonString(JsonField(pod, "waiting"), "reason"), "Image");
}

Nanos PodJudge::Lasting(const std::string& state, Nanos now) {
  return now - (still_[state] = since_.contains(state) ? since_[state] : now);
}

bool PodJudge::HasGivenUp(const node::Replica& replica, const Json& pod,
                          const AttemptObjects& objects, Nanos now) {
  const Nanos lasted = Lasting(replica.name + " fails", now);
  if (!FailsToPull(pod)) return lasted >= kPatienceWithErrors;
  // A pod shows a pull's error all through the next try, however long that takes. Only its events
  // tell whether that one failed too, and the service may not be allowed to see them.
  int64_t failures = 0;
  for (const Json& event : objects.failed_pulls) {
    if (event["pod"] == pod["name"]) failures += JsonInt(event, "failed_pulls");
  }
  if (failures == 0) return lasted >= std::max(start_deadline_, kPatienceWithErrors);
  return failures >= (IsLocalOnly(replica.image) ? 1 : kMaxFailedPulls);
}

std::optional<Exit> PodJudge::JudgePod(const node::Replica& replica, const Json& pod,
                                       const AttemptObjects& objects, bool arrived, Nanos now) {
  // A node that is lost never confirms the end of its pods. The time is that of the grace's end.
  const Nanos deleted = ParseTimestamp(JsonString(pod, "deleted")).value_or(kNever);
  if (pod.contains("terminated") || JsonString(pod, "phase") == "Failed" || now > deleted)
    return ExplainEnd(pod, arrived);

  const std::string reason = JsonString(JsonField(pod, "waiting"), "reason");
  const std::string message = JsonString(JsonField(pod, "waiting"), "message");
  // A node that pulls many images at once refuses some for a while.
  if (!HasAny(reason, {"Err", "BackOff", "Invalid"}) || Contains(message, "QPS exceeded"))
    return std::nullopt;
  const bool hopeless = HasAny(reason, {"Invalid", "NeverPull"}) ||
                        HasAny(message, {"not found", "denied", "nauthorized"});
  if (!hopeless && !HasGivenUp(replica, pod, objects, now)) return std::nullopt;
  return Refused(FailsToPull(pod)
                     ? Format("The node does not have the image {}, and cannot pull it. {}",
                              replica.image, message)
                     : Format("The pod {} cannot start. {}", JsonString(pod, "name"), message));
}

std::optional<Exit> PodJudge::JudgePlacement(const node::AttemptSpec& spec,
                                             const AttemptObjects& objects, size_t placed,
                                             Nanos now) {
  const std::vector<node::Replica>& replicas = spec.gang.replicas;
  // An autoscaler may take any time to meet a mapped request.
  const auto kept_out = std::ranges::find_if(objects.pods, [&](const Json& pod) {
    return IsKeptOutByTaints(pod) && ReplicaIndexOf(pod) < replicas.size() &&
           !replicas[ReplicaIndexOf(pod)].resources.mapped;
  });
  const bool is_kept_out = kept_out != objects.pods.end();
  if ((placed == 0 && !is_kept_out) || Lasting("not placed", now) <= start_deadline_)
    return std::nullopt;
  if (is_kept_out) {
    return Refused(Format(
        "No node has taken {} in {}. Add `tolerations` to kubernetes.podTemplate. Kubernetes says: "
        "{}",
        replicas[ReplicaIndexOf(*kept_out)].name, FormatDuration(start_deadline_),
        JsonString(*kept_out, "unschedulable")));
  }
  return Exit{.cause = Exit::Cause::kWithdrawn,
              .detail = Format("Only {} of its {} pods had a node after {}.", placed,
                               replicas.size(), FormatDuration(start_deadline_))};
}

EngineStatus PodJudge::Look(const node::AttemptSpec& spec, const AttemptObjects& objects,
                            const Strings& arrived, Nanos now) {
  const std::vector<node::Replica>& replicas = spec.gang.replicas;
  const auto has_arrived = [&](size_t i) {
    return std::ranges::binary_search(arrived, replicas[i].name);
  };
  EngineStatus engine_status{.news = HoldUp(objects)};
  std::vector<bool> has_pod(replicas.size());
  size_t placed = 0;
  for (const Json& pod : objects.pods) {
    const size_t index = ReplicaIndexOf(pod);
    if (index >= replicas.size()) continue;
    if (!has_pod[index] && JsonField(pod, "placed") == true) ++placed;
    has_pod[index] = true;
    if (std::optional<Exit> exit = JudgePod(replicas[index], pod, objects, has_arrived(index), now))
      engine_status.ended[replicas[index].name] = *std::move(exit);
  }
  engine_status.placed = placed == replicas.size();

  const auto any_job = [&](const char* flag) {
    return std::ranges::any_of(objects.jobs, [&](const Json& job) { return job[flag] == true; });
  };
  for (size_t index = 0; index < replicas.size(); ++index) {
    // Pods and Jobs are watched apart, so a pod is missed only when it stays away.
    if (!has_pod[index] && (has_arrived(index) || any_job("ended")) &&
        Lasting(replicas[index].name + " is missing", now) > 2 * kSecond) {
      engine_status.ended[replicas[index].name] = Lost("Its pod was deleted.");
    }
  }
  if (any_job("suspended")) {
    for (auto& [name, exit] : engine_status.ended) exit = Preempted("Kueue suspended the job.");
  }
  for (const Json& warning : objects.warnings) {
    const std::string message = JsonString(warning, "message");
    if (objects.pods.empty() && HasAny(message, {"PodSecurity", "is invalid", "must specify"}))
      engine_status.whole = Refused("Kubernetes refuses the job's pods. " + message);
  }
  if (!engine_status.whole && !engine_status.placed && arrived.size() < replicas.size())
    engine_status.whole = JudgePlacement(spec, objects, placed, now);
  since_ = std::exchange(still_, {});
  return engine_status;
}

}  // namespace shunter::executor
