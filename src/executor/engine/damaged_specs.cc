#include "executor/engine/damaged_specs.h"

#include <algorithm>

#include "executor/attempt_record.h"
#include "node/agent/claims.h"
#include "node/supervisor/stop_rules.h"

namespace shunter::executor {
namespace {

using supervisor::ReplicaStatus;

bool MayStillRun(const node::AttemptFolder& folder) {
  const Nanos kill_time = supervisor::RequestedKillTime(folder.Stop()).value_or(0);
  const auto has_ended = [&](const std::string& replica) {
    return supervisor::ReadStatus(folder.StatusOf(replica)).value_or(ReplicaStatus()).phase ==
           ReplicaStatus::Phase::kEnded;
  };
  return NowNanos() < kill_time + kGraceOfDamagedAttempt &&
         !std::ranges::all_of(node::ClaimedReplicas(folder).value_or(Strings()), has_ended);
}

}  // namespace

StatusOr<Observation> DamagedSpecs::Observe(const AttemptId& id) {
  const node::AttemptFolder folder = FolderOf(id);
  LogIfError(Stop(id, kGraceOfDamagedAttempt));
  return ObserveWithoutSpec(folder, DamageIn(folder.SpecFile()), MayStillRun(folder));
}

Status DamagedSpecs::Stop(const AttemptId& id, Nanos grace) {
  return supervisor::RequestStop(FolderOf(id).Stop(), NowNanos() + grace);
}

Status DamagedSpecs::Remove(const AttemptId& id) {
  const node::AttemptFolder folder = FolderOf(id);
  node::AttemptSpec spec{.engine = ReadFile(folder.EngineName()).value_or(""),
                         .path = folder.Path()};
  if (spec.engine.empty()) return RemoveTree(folder.Path());
  const ReplicaStatus verdict{.phase = ReplicaStatus::Phase::kEnded,
                              .exit = DamageIn(folder.SpecFile())};
  for (const std::string& name : ListFolder(folder.Variables()).value_or(Strings())) {
    spec.gang.replicas.push_back({.name = name});
    RETURN_IF_ERROR(supervisor::AppendStatus(folder.VerdictOf(name), verdict));
  }
  RETURN_IF_ERROR(node::WriteAttemptSpec(spec));
  return FailedPrecondition("Its engine still has the attempt {}.", id);
}

node::AttemptFolder DamagedSpecs::FolderOf(const AttemptId& id) const {
  return node::AttemptFolder(Format("{}/{}", folder_, id));
}

}  // namespace shunter::executor
