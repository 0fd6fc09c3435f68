#include "executor/damage.h"
#include "node/damaged_file.h"

namespace shunter::executor {

supervisor::Exit DamageIn(const std::string& file) {
  return {.cause = supervisor::Exit::Cause::kRefused, .detail = MessageOf(node::DamagedFile(file))};
}

Observation ObserveWithoutSpec(const node::AttemptFolder& folder, const supervisor::Exit& exit,
                               bool running) {
  using Phase = supervisor::ReplicaStatus::Phase;
  const Strings names = ListFolder(folder.Statuses()).value_or(Strings());
  ReplicaObservation replica{.name = names.empty() ? folder.Id() : names.front()};
  if (!running) replica.status = {.phase = Phase::kEnded, .end_time = NowNanos(), .exit = exit};
  return {.absent = false, .replicas = {std::move(replica)}};
}

}  // namespace shunter::executor
