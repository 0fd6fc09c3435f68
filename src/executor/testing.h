#pragma once

#include <map>

#include "executor/executor.h"

namespace shunter::executor {

// For tests only, on one thread. Its replicas run from the start until the test ends them.
class FakeExecutor final : public Executor {
 public:
  using Phase = supervisor::ReplicaStatus::Phase;

  explicit FakeExecutor(const Nanos* now) : now_(now) {}

  Status Start(const AttemptId& id, const node::Gang& gang) override {
    calls.push_back("start " + id);
    attempts_[id] = {.absent = false};
    for (const node::Replica& replica : gang.replicas)
      attempts_[id].replicas.push_back(
          {.name = replica.name, .status = {.phase = Phase::kRunning, .start_time = *now_}});
    return OkStatus();
  }
  StatusOr<Observation> Observe(const AttemptId& id) override {
    RETURN_IF_ERROR(outage);
    return attempts_[id];
  }
  Status Stop(const AttemptId& id, Nanos /*grace*/) override {
    calls.push_back("stop " + id);
    End(id, {.cause = supervisor::Exit::Cause::kSignalled, .code = 15}, /*stopped=*/true);
    return OkStatus();
  }
  Status Remove(const AttemptId& id) override {
    attempts_.erase(id);
    return OkStatus();
  }

  void End(const AttemptId& id, const supervisor::Exit& exit, bool stopped = false) {
    for (auto& [name, status] : attempts_.at(id).replicas)
      status = {.phase = Phase::kEnded,
                .start_time = status.start_time,
                .end_time = *now_,
                .exit = exit,
                .stopped = stopped};
  }

  Strings calls;
  Status outage;

 private:
  const Nanos* now_;
  std::map<AttemptId, Observation> attempts_;
};

}  // namespace shunter::executor
