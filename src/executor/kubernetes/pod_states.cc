#include "executor/kubernetes/pod_states.h"

#include <algorithm>
#include <csignal>

#include "executor/engine/tool.h"
#include "executor/kubernetes/manifests.h"

namespace shunter::executor {
namespace {

using supervisor::Exit;

// The kubelet tries a pull again after ten seconds, so this is two failures.
constexpr Nanos kPatienceWithErrors = 15 * kSecond;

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
  if (arrived || end.is_null() || code > 128)
    return Lost(std::string(Trim(Format("The pod {} ended. {}", name, message))));
  return Refused(Format("The pod {} exited with status {} before its command could run. {}", name,
                        code, LastWords(JsonString(end, "message"))));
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
  const Strings parts = Split(JsonString(JsonField(event, "involvedObject"), "name"), '-');
  const std::string reason = JsonString(event, "reason");
  // The others are told by the pod's own status.
  const bool useful = reason == "FailedCreate" || reason == "FailedMount" ||
                      reason == "FailedAttachVolume" || reason == "FailedCreatePodSandBox";
  if (parts.size() < 2 || !parts[0].starts_with('j') || !useful) return nullptr;
  return {{"attempt", Format("{}-{}", parts[0], parts[1])},
          {"message", JsonString(event, "message")}};
}

size_t ReplicaIndexOf(const Json& pod) { return JsonInt(pod, "first") + JsonInt(pod, "index"); }

bool FailsToPull(const Json& pod) {
  return Contains(JsonString(JsonField(pod, "waiting"), "reason"), "Image");
}

Nanos PodJudge::Lasting(const std::string& state, Nanos now) {
  return now - (still_[state] = since_.contains(state) ? since_[state] : now);
}

std::optional<Exit> PodJudge::JudgePod(const node::Replica& replica, const Json& pod, bool arrived,
                                       Nanos now) {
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
  if (!hopeless && Lasting(replica.name + " fails", now) < kPatienceWithErrors) return std::nullopt;
  return Refused(FailsToPull(pod)
                     ? Format("The node does not have the image {}, and cannot pull it. {}",
                              replica.image, message)
                     : Format("The pod {} cannot start. {}", JsonString(pod, "name"), message));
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
    if (std::optional<Exit> exit = JudgePod(replicas[index], pod, has_arrived(index), now))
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
  if (placed > 0 && !engine_status.placed && arrived.size() < replicas.size() &&
      Lasting("partly placed", now) > start_deadline_) {
    engine_status.whole = {.cause = Exit::Cause::kWithdrawn,
                           .detail = Format("Only {} of its {} pods had a node after {}.", placed,
                                            replicas.size(), FormatDuration(start_deadline_))};
  }
  since_ = std::exchange(still_, {});
  return engine_status;
}

}  // namespace shunter::executor
