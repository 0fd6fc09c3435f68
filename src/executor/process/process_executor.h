#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "base/watcher.h"
#include "executor/executor.h"
#include "node/keeper/attempt_plan.h"

namespace shunter::executor {

// Runs replicas as processes of this machine, under keepers that outlive the service.
class ProcessExecutor final : public Executor {
 public:
  struct Options {
    std::string attempts_folder;
    std::string buckets_folder;
    std::string environments_folder;
    std::string supervisor_program;
    std::string service_socket;
    // Called, from another thread, when an attempt may look different. It must be quick.
    std::function<void()> on_change;
  };

  ProcessExecutor(Options options, Watcher* watcher)
      : options_(std::move(options)), watcher_(watcher) {}

  Status Validate(const node::Gang& gang) const override;
  Status Start(const AttemptId& id, const node::Gang& gang) override;
  StatusOr<std::vector<Observation>> Observe(std::span<const AttemptId> ids) override;
  Status Stop(const AttemptId& id, Nanos grace) override;
  Status Remove(const AttemptId& id) override;

 private:
  // An attempt that has started, as far as this process has looked at it.
  struct Tracked {
    Observation observation;
    // Its plan could not be read, so nothing is known of its replicas.
    bool damaged = false;
    std::string work_folder;
    std::string kept_folder;
    Nanos observed_at = 0;
    std::atomic<bool> changed = true;
    Fd keeper;
    Watcher::Subscription on_status;
    Watcher::Subscription on_keeper_exit;
  };

  node::AttemptFolder FolderOf(const AttemptId& id) const;
  Tracked& Track(const AttemptId& id, const node::Gang& gang) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WatchKeeper(Tracked& attempt, Fd keeper);
  // Null if the attempt never started. Adopts one that an earlier service started.
  StatusOr<Tracked*> Find(const AttemptId& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static Status AskToStop(const node::AttemptFolder& folder, const Tracked& attempt, Nanos grace);
  Status Refresh(const AttemptId& id, Tracked& attempt);

  const Options options_;
  Watcher* watcher_;
  Mutex mutex_;
  std::optional<node::Isolation> isolation_ ABSL_GUARDED_BY(mutex_);
  std::map<AttemptId, Tracked> attempts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::executor
