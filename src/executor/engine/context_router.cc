#include "executor/engine/context_router.h"

#include <algorithm>

#include "base/json.h"
#include "base/process.h"
#include "node/agent/claims.h"

namespace shunter::executor {

ContextRouter::ContextRouter(Options options) : options_(std::move(options)) {
  const MutexLock lock(mutex_);
  current_ = EngineIn(options_.current());
}

std::string ContextRouter::ContextFileOf(const node::AttemptSpec& spec) const {
  return Format("{}/{}.json", options_.folder, spec.Id());
}

Engine* ContextRouter::EngineIn(const EngineContext& context) {
  std::unique_ptr<Engine>& engine = engines_[context];
  if (engine == nullptr) {
    engine = options_.open(context);
    engine->ReportTo(this);
  }
  return engine.get();
}

StatusOr<Engine*> ContextRouter::OwnerOf(const node::AttemptSpec& spec) {
  const MutexLock lock(mutex_);
  if (const auto known = owners_.find(spec.Id()); known != owners_.end()) return known->second;
  const StatusOr<std::string> text = ReadFile(ContextFileOf(spec));
  if (absl::IsNotFound(text.status())) return owners_[spec.Id()] = current_;
  RETURN_IF_ERROR(text.status());
  const StatusOr<EngineContext> context = ParseJsonAs<EngineContext>(*text);
  if (!context.ok()) return node::DamagedFile(ContextFileOf(spec));
  return owners_[spec.Id()] = EngineIn(*context);
}

Status ContextRouter::AssignCurrentContext(const node::AttemptSpec& spec) {
  MutexLock lock(mutex_);
  const EngineContext context = options_.current();
  owners_[spec.Id()] = current_ = EngineIn(context);
  lock.Unlock();
  RETURN_IF_ERROR(MakeFolders(options_.folder));
  return ReplaceFile(ContextFileOf(spec), DumpJson(context), Durability::kSurvivesPowerLoss);
}

Status ContextRouter::Submit(const node::AttemptSpec& spec, const Submission& submission) {
  // Until a replica has arrived, a job that waits for an engine that is down may move to another.
  if (!submission.repeated || node::ClaimedReplicas(spec.Folder()).value_or(Strings()).empty())
    RETURN_IF_ERROR(AssignCurrentContext(spec));
  ASSIGN_OR_RETURN(Engine * owner, OwnerOf(spec));
  return owner->Submit(spec, submission);
}

StatusOr<std::vector<EngineStatus>> ContextRouter::Survey(
    std::span<const node::AttemptSpec* const> specs) {
  std::vector<EngineStatus> engine_statuses(specs.size());
  std::map<Engine*, std::vector<size_t>> shares;
  for (size_t index = 0; index < specs.size(); ++index) {
    const StatusOr<Engine*> owner = OwnerOf(*specs[index]);
    if (owner.ok()) {
      shares[*owner].push_back(index);
    } else if (absl::IsDataLoss(owner.status())) {
      engine_statuses[index].whole = Refused(MessageOf(owner.status()));
    } else {
      engine_statuses[index] = Unreachable(MessageOf(owner.status()));
    }
  }
  for (const auto& [engine, indexes] : shares) {
    std::vector<const node::AttemptSpec*> own;
    for (const size_t index : indexes) own.push_back(specs[index]);
    const StatusOr<std::vector<EngineStatus>> seen = engine->Survey(own);
    if (engine == current_) RETURN_IF_ERROR(seen.status());
    for (size_t i = 0; i < indexes.size(); ++i)
      engine_statuses[indexes[i]] = seen.ok() ? (*seen)[i] : Unreachable(MessageOf(seen.status()));
  }
  return engine_statuses;
}

Status ContextRouter::Release(const node::AttemptSpec& spec) {
  Engine* owner = OwnerOf(spec).value_or(current_.load());
  Status released = owner->Release(spec);
  if (released.ok() || owner == current_) return released;
  return FailedPrecondition(
      "{} may keep a record of the attempt {}, since the context that it ran in cannot be reached. "
      "{}",
      Name(), spec.Id(), MessageOf(released));
}

void ContextRouter::Forget(const node::AttemptSpec& spec) {
  LogIfError(RemoveTree(ContextFileOf(spec)));
  const MutexLock lock(mutex_);
  owners_.erase(spec.Id());
}

EngineContext ContextOfVariables(const Strings& patterns) {
  EngineContext context = CurrentEnvironment();
  std::erase_if(context, [&](const auto& entry) {
    return std::ranges::none_of(patterns, [&](const std::string& pattern) {
      return MatchesWildcard(entry.first, pattern);
    });
  });
  return context;
}

}  // namespace shunter::executor
