#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "executor/attempt_record.h"

namespace shunter::executor {

// Runs each gang as processes of this machine, under an agent that outlives the service.
class ProcessExecutor final : public Executor {
 public:
  explicit ProcessExecutor(Site site) : site_(std::move(site)) {}

  Status Start(const AttemptId& id, const node::Gang& gang) override;
  StatusOr<Observation> Observe(const AttemptId& id) override;
  Status Stop(const AttemptId& id, Nanos grace) override;
  Status Remove(const AttemptId& id) override;

 private:
  // An attempt that has started.
  struct Attempt {
    Mutex mutex;
    // Absent if its spec could not be read, so that nothing is known of its replicas.
    std::optional<AttemptRecord> record ABSL_GUARDED_BY(mutex);
    Fd agent ABSL_GUARDED_BY(mutex);
    Watcher::Subscription on_agent_exit ABSL_GUARDED_BY(mutex);
  };
  using Pointer = std::shared_ptr<Attempt>;

  // With no `spec` the attempt is damaged. `agent` is a pidfd, which need not be open.
  Pointer Track(const AttemptId& id, std::optional<node::AttemptSpec> spec, Fd agent);
  // Null if the attempt never started. Adopts one that an earlier service started.
  StatusOr<Pointer> Find(const AttemptId& id);
  void WatchAgent(const AttemptId& id, Attempt& attempt, Fd agent) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(attempt.mutex);

  const Site site_;
  std::once_flag probed_;
  node::Isolation isolation_ = node::Isolation::kNone;
  Mutex mutex_;
  std::map<AttemptId, Pointer> attempts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::executor
