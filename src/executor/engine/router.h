#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "executor/engine/damaged_specs.h"
#include "executor/engine/engine_executor.h"

namespace shunter::executor {

// Sends each new attempt to the executor that is chosen for it, and each old one to the executor
// that started it. So the configuration may change while jobs run.
class Router final : public Executor {
 public:
  struct Options {
    std::string attempts_folder;
    // The engine for a gang, or "" for processes.
    std::function<std::string(const node::Gang&)> choose;
    // Called once for each engine, when it is first needed.
    std::function<StatusOr<std::unique_ptr<EngineExecutor>>(const std::string&)> open;
  };

  Router(Options options, std::unique_ptr<Executor> processes)
      : options_(std::move(options)), processes_(std::move(processes)) {}

  Status Start(const AttemptId& id, const node::Gang& gang) override;
  StatusOr<Observation> Observe(const AttemptId& id) override;
  Status Stop(const AttemptId& id, Nanos grace) override;
  Status Remove(const AttemptId& id) override;

  // Opens it if need be; "" is the executor of processes.
  StatusOr<Executor*> Named(const std::string& engine) const;
  // Of the engines that have been needed, by name.
  std::map<std::string, EngineExecutor::Health> CheckHealth() const;

 private:
  StatusOr<Executor*> OwnerOf(const AttemptId& id);

  const Options options_;
  const std::unique_ptr<Executor> processes_;
  DamagedSpecs damaged_{options_.attempts_folder};
  mutable Mutex mutex_;
  mutable std::map<std::string, std::unique_ptr<EngineExecutor>> engines_ ABSL_GUARDED_BY(mutex_);
  std::map<AttemptId, Executor*> owners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::executor
