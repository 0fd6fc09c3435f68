#include "executor/engine/router.h"

namespace shunter::executor {

Status Router::Start(const AttemptId& id, const node::Gang& gang) {
  ASSIGN_OR_RETURN(const Observation seen, Observe(id));
  if (!seen.absent) return OkStatus();
  ASSIGN_OR_RETURN(Executor * executor, Named(options_.choose(gang)));
  RETURN_IF_ERROR(executor->Start(id, gang));
  const MutexLock lock(mutex_);
  owners_[id] = executor;
  return OkStatus();
}

StatusOr<Observation> Router::Observe(const AttemptId& id) {
  ASSIGN_OR_RETURN(Executor * owner, OwnerOf(id));
  ASSIGN_OR_RETURN(Observation seen, owner->Observe(id));
  if (const MutexLock lock(mutex_); !seen.absent && owner != &damaged_) owners_[id] = owner;
  return seen;
}

Status Router::Stop(const AttemptId& id, Nanos grace) {
  ASSIGN_OR_RETURN(Executor * owner, OwnerOf(id));
  return owner->Stop(id, grace);
}

Status Router::Remove(const AttemptId& id) {
  ASSIGN_OR_RETURN(Executor * owner, OwnerOf(id));
  RETURN_IF_ERROR(owner->Remove(id));
  const MutexLock lock(mutex_);
  owners_.erase(id);
  return OkStatus();
}

StatusOr<Executor*> Router::Named(const std::string& engine) const {
  if (engine.empty()) return processes_.get();
  const MutexLock lock(mutex_);
  if (!engines_.contains(engine)) {
    ASSIGN_OR_RETURN(std::unique_ptr<EngineExecutor> opened, options_.open(engine));
    engines_[engine] = std::move(opened);
  }
  return engines_[engine].get();
}

std::map<std::string, EngineExecutor::Health> Router::CheckHealth() const {
  const MutexLock lock(mutex_);
  std::map<std::string, EngineExecutor::Health> health;
  for (const auto& [name, executor] : engines_) health[name] = executor->CheckHealth();
  return health;
}

StatusOr<Executor*> Router::OwnerOf(const AttemptId& id) {
  if (const MutexLock lock(mutex_); owners_.contains(id)) return owners_[id];
  const StatusOr<node::AttemptSpec> spec =
      node::LoadAttemptSpec(node::AttemptFolder(Format("{}/{}", options_.attempts_folder, id)));
  if (absl::IsNotFound(spec.status())) return processes_.get();
  if (absl::IsDataLoss(spec.status())) return &damaged_;
  RETURN_IF_ERROR(spec.status());
  return Named(spec->engine);
}

}  // namespace shunter::executor
