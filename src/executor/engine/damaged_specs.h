#pragma once

#include <string>

#include "executor/executor.h"
#include "node/attempt_folder.h"

namespace shunter::executor {

// Stands in for an engine's executor where an attempt's spec cannot be read. It stops the attempt
// through its folder, as soon as it is observed.
class DamagedSpecs final : public Executor {
 public:
  explicit DamagedSpecs(std::string attempts_folder) : folder_(std::move(attempts_folder)) {}

  Status Start(const AttemptId& /*id*/, const node::Gang& /*gang*/) override { return OkStatus(); }
  StatusOr<Observation> Observe(const AttemptId& id) override;
  Status Stop(const AttemptId& id, Nanos grace) override;
  // Writes a spec with just enough for the engine's own executor to clear the attempt away, and
  // returns FAILED_PRECONDITION, so that the next call goes there.
  Status Remove(const AttemptId& id) override;

 private:
  node::AttemptFolder FolderOf(const AttemptId& id) const;

  std::string folder_;
};

}  // namespace shunter::executor
