#include "executor/damage.h"

namespace shunter::executor {

Status DamagedFile(const std::string& file) {
  return DataLoss(
      "The file {} is damaged, so the job was stopped and not started again. Its output is kept, "
      "and `shunter jobs retry --resume` carries on in it.",
      file);
}

supervisor::Exit DamageIn(const std::string& file) {
  return {.cause = supervisor::Exit::Cause::kRefused, .detail = MessageOf(DamagedFile(file))};
}

Observation ObserveWithoutPlan(const AttemptFolder& folder, const supervisor::Exit& exit,
                               bool running) {
  using Phase = supervisor::ReplicaStatus::Phase;
  const Strings names = ListFolder(folder.Statuses()).value_or(Strings());
  ReplicaObservation replica{.name = names.empty() ? folder.Id() : names.front()};
  if (!running) replica.status = {.phase = Phase::kEnded, .end_time = NowNanos(), .exit = exit};
  return {.absent = false, .replicas = {std::move(replica)}};
}

}  // namespace shunter::executor
