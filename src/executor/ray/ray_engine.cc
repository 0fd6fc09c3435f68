#include "executor/ray/ray_engine.h"

#include <algorithm>
#include <set>

#include "base/gpu_names.h"
#include "executor/engine/gpu_types.h"
#include "executor/engine/image_config.h"
#include "executor/engine/tool.h"
#include "executor/ray/ray_programs.h"
#include "node/agent/claims.h"
#include "node/remote/launch.h"

namespace shunter::executor {
namespace {

// Beyond a replica's grace, for its last lines and files to arrive.
constexpr Nanos kTimeToSend = 10 * kSecond;

// Ray forgets where a gang was once one of its machines has died.
std::string PlacementFileOf(const node::AttemptFolder& folder) {
  return folder.Path() + "/machines.json";
}

RayMachines PlacementOf(const node::AttemptFolder& folder) {
  const std::string text = ReadFile(PlacementFileOf(folder)).value_or("");
  return MachinesIn(JsonField(ParseJsonObject(text).value_or(Json()), "machines"));
}

RayMachine NodeWithId(const RayMachines& machines, const std::string& id) {
  const auto found = std::ranges::find(machines, id, &RayMachine::node);
  return found == machines.end() ? RayMachine{.node = id, .name = "with no name"} : *found;
}

std::string OtherGpuNotice(const node::Resources& wanted, const RayMachine& machine) {
  if (wanted.gpus == 0 || wanted.accelerator == kAnyGpu || machine.gpu_model.empty() ||
      NamesAccelerator(machine.gpu_model, wanted))
    return "";
  return Format(
      "The job asks for {}, and runs on the {} of {}. A group of machines, with "
      "persistentResourceId, keeps a job to one kind.",
      wanted.accelerator, machine.gpu_model, machine.name);
}

// `ids` are those of each replica's node.
StatusOr<EngineStatus> RecordPlacement(const node::AttemptSpec& spec, const Strings& ids,
                                       const RayMachines& machines) {
  EngineStatus status{.placed = true};
  RayMachines placement;
  std::set<std::string> names;
  for (size_t index = 0; index < ids.size() && index < spec.gang.replicas.size(); ++index) {
    placement.push_back(NodeWithId(machines, ids[index]));
    names.insert(placement.back().name);
    if (status.warning.empty())
      status.warning = OtherGpuNotice(spec.gang.replicas[index].resources, placement.back());
  }
  RETURN_IF_ERROR(UnlessNotFound(ReplaceFile(PlacementFileOf(spec.Folder()),
                                             DumpJson({{"machines", MachinesAsJson(placement)}}),
                                             Durability::kSurvivesProcess)));
  status.news = Format("The job runs on {}.", Join({names.begin(), names.end()}, ", "));
  return status;
}

// `end` has the agent's exit code and its last words.
supervisor::Exit ExplainAgentsEnd(const node::AttemptSpec& spec, const std::string& replica,
                                  const std::string& machine, const Json& end) {
  constexpr int64_t kSignalled = 128;
  const int64_t code = JsonInt(end, "code");
  const std::string said = LastWords(JsonString(end, "errors"));
  if (code == 0 || code > kSignalled || Exists(spec.Folder().ClaimOf(replica)))
    return Lost(std::string(Trim(Format("Its agent on {} ended. {}", machine, said))));
  return Refused(Format("{} could not start on {}. {}", replica, machine, said));
}

bool HasWrittenItsEnd(const node::AttemptSpec& spec, const std::string& replica) {
  const auto status = supervisor::ReadStatus(spec.Folder().StatusOf(replica));
  return status.ok() && status->phase == supervisor::ReplicaStatus::Phase::kEnded;
}

}  // namespace

Status RayEngine::CheckSetup() { return PythonOfRay().status(); }

StatusOr<std::string> RayEngine::Describe() { return RayVersion(); }

void RayEngine::Adapt(node::AttemptSpec& spec) const {
  spec.addressing = node::Addressing::kNodeAddress;
}

StatusOr<Json> RayEngine::Call(const Json& request) {
  CountCall();
  if (cluster_ != nullptr) return cluster_->Call(request);
  return Unavailable("The job was sent to Ray. Start the service with --executor ray.");
}

Status RayEngine::Submit(const node::AttemptSpec& spec, const Submission& submission) {
  const MutexLock lock(mutex_);
  // If it has been placed, asking again could only put it somewhere else.
  if (submission.repeated && Exists(PlacementFileOf(spec.Folder()))) return OkStatus();
  RETURN_IF_ERROR(Call({{"call", "machines"}}).status());
  ASSIGN_OR_RETURN(const EngineStatus status, Offer(spec, /*is_known=*/false));
  if (status.whole) Announce();
  if (!status.news.empty()) submission.inform(status.news);
  if (!status.warning.empty()) submission.warn(status.warning);
  return OkStatus();
}

StatusOr<EngineStatus> RayEngine::Offer(const node::AttemptSpec& spec, bool is_known) {
  const RayMachines machines = cluster_->Machines();
  const RayBundles bundles = PlanBundles(spec.gang, machines);
  const bool is_pinned = std::ranges::any_of(
      spec.gang.replicas, [](const node::Replica& replica) { return !replica.machine.empty(); });
  if (bundles.list.empty() && is_pinned) {
    return EngineStatus{.whole =
                            supervisor::Exit{.cause = supervisor::Exit::Cause::kWithdrawn,
                                             .detail = "A machine that it was given has gone."}};
  }
  Json& asked = followed_[spec.Id()].bundles;
  if (asked != bundles.list || (!is_known && !bundles.list.empty())) {
    ASSIGN_OR_RETURN(const node::RemoteLaunch launch, node::RemoteLaunchOf(spec));
    ASSIGN_OR_RETURN(const Json answer, Call({{"call", "submit"},
                                              {"attempt", spec.Id()},
                                              {"bundles", bundles.list},
                                              {"strategy", bundles.strategy},
                                              {"program", spec.program},
                                              {"digest", launch.program_sha256},
                                              {"ticket", launch.ticket}}));
    asked = bundles.list;
    if (const Strings ids = StringsIn(JsonField(answer, "nodes")); !ids.empty())
      return RecordPlacement(spec, ids, machines);
  }
  if (bundles.list.empty()) return EngineStatus{.news = bundles.lack};
  return EngineStatus{.news =
                          is_known ? "The job waits until Ray has room for all its replicas." : ""};
}

StatusOr<std::vector<EngineStatus>> RayEngine::Survey(
    std::span<const node::AttemptSpec* const> specs) {
  const MutexLock lock(mutex_);
  Strings ids;
  for (const node::AttemptSpec* spec : specs) ids.push_back(spec->Id());
  ASSIGN_OR_RETURN(const Json answer, Call({{"call", "survey"}, {"attempts", ids}}));
  const RayMachines nodes = MachinesIn(JsonField(answer, "machines"));
  std::vector<EngineStatus> statuses;
  for (const node::AttemptSpec* spec : specs) {
    const Json& gang = JsonField(JsonField(answer, "gangs"), spec->Id());
    const StatusOr<EngineStatus> status = Follow(*spec, gang, nodes);
    if (absl::IsUnavailable(status.status())) return status.status();
    statuses.push_back(status.value_or(EngineStatus{.whole = Refused(MessageOf(status.status()))}));
  }
  return statuses;
}

StatusOr<EngineStatus> RayEngine::Follow(const node::AttemptSpec& spec, const Json& gang,
                                         const RayMachines& nodes) {
  const node::AttemptFolder folder = spec.Folder();
  const RayMachines placement = PlacementOf(folder);
  if (placement.size() != spec.gang.replicas.size()) {
    if (const Strings ids = StringsIn(JsonField(gang, "nodes")); !ids.empty())
      return RecordPlacement(spec, ids, nodes);
    if (Exists(folder.Stop()) || !Exists(folder.SpecFile())) return EngineStatus();
    if (!gang.is_null() || node::ClaimedReplicas(folder).value_or(Strings()).empty())
      return Offer(spec, /*is_known=*/!gang.is_null());
  }
  if (gang.is_null()) return EngineStatus{.whole = Lost("Ray's head has started again.")};
  return ExplainEnds(spec, JsonField(gang, "ends"), placement, nodes);
}

EngineStatus RayEngine::ExplainEnds(const node::AttemptSpec& spec, const Json& ends,
                                    const RayMachines& placement, const RayMachines& nodes) {
  EngineStatus status{.placed = true};
  for (size_t index = 0; index < placement.size(); ++index) {
    const std::string& replica = spec.gang.replicas[index].name;
    const std::string& machine = placement[index].name;
    const RayMachine node = NodeWithId(nodes, placement[index].node);
    const Json& end = JsonField(ends, std::to_string(index));
    if (!node.alive && !node.left) {
      status.warning = Format("The machine {} is lost.", machine);
      status.ended[replica] = Lost(status.warning);
    } else if (end.contains("code")) {
      status.ended[replica] = ExplainAgentsEnd(spec, replica, machine, end);
    } else if (node.left || !end.is_null()) {
      // Its agent has had SIGTERM, and may yet send a checkpoint.
      status.warning = node.left ? Format("The machine {} has left.", machine)
                                 : Format("Ray's worker on {} has ended.", machine);
      Nanos& since = followed_[spec.Id()].ending_since;
      if (since == 0) since = SteadyNanos();
      if (HasWrittenItsEnd(spec, replica) || !Exists(spec.Folder().ClaimOf(replica)) ||
          SteadyNanos() - since > spec.gang.stop_grace + kTimeToSend)
        status.ended[replica] = node.left ? Preempted(status.warning) : Lost(status.warning);
    }
  }
  return status;
}

Status RayEngine::Release(const node::AttemptSpec& spec) {
  const MutexLock lock(mutex_);
  if (cluster_ == nullptr) return OkStatus();
  RETURN_IF_ERROR(Call({{"call", "release"}, {"attempt", spec.Id()}}).status());
  followed_.erase(spec.Id());
  return OkStatus();
}

Strings MachinesOfAttempt(const node::AttemptFolder& folder) {
  Strings names;
  for (const RayMachine& machine : PlacementOf(folder)) names.push_back(machine.name);
  return names;
}

}  // namespace shunter::executor
