#include "executor/engine/context_router.h"

#include <algorithm>

#include "base/json.h"
#include "base/process.h"
#include "executor/damage.h"
#include "executor/engine/claims.h"

namespace shunter::executor {

ContextRouter::ContextRouter(Options options) : options_(std::move(options)) {
  const std::scoped_lock lock(mutex_);
  current_ = EngineIn(options_.current());
}

std::string ContextRouter::ContextFileOf(const Order& order) const {
  return Format("{}/{}.json", options_.folder, order.Id());
}

Engine* ContextRouter::EngineIn(const EngineContext& context) {
  std::unique_ptr<Engine>& engine = engines_[context];
  if (engine == nullptr) {
    engine = options_.open(context);
    engine->ReportTo(this);
  }
  return engine.get();
}

StatusOr<Engine*> ContextRouter::OwnerOf(const Order& order) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = owners_.find(order.Id()); known != owners_.end()) return known->second;
  const StatusOr<std::string> text = ReadFile(ContextFileOf(order));
  if (absl::IsNotFound(text.status())) return owners_[order.Id()] = current_;
  RETURN_IF_ERROR(text.status());
  const StatusOr<EngineContext> context = ParseJsonAs<EngineContext>(*text);
  if (!context.ok()) return DamagedFile(ContextFileOf(order));
  return owners_[order.Id()] = EngineIn(*context);
}

Status ContextRouter::AssignCurrentContext(const Order& order) {
  std::unique_lock lock(mutex_);
  const EngineContext context = options_.current();
  owners_[order.Id()] = current_ = EngineIn(context);
  lock.unlock();
  RETURN_IF_ERROR(MakeFolders(options_.folder));
  return ReplaceFile(ContextFileOf(order), DumpJson(context), Durability::kSurvivesPowerLoss);
}

Status ContextRouter::Submit(const Order& order, const Submission& submission) {
  // Until a replica has arrived, a job that waits for an engine that is down may move to another.
  if (!submission.repeated || ClaimedReplicas(order.Folder()).value_or(Strings()).empty())
    RETURN_IF_ERROR(AssignCurrentContext(order));
  ASSIGN_OR_RETURN(Engine * owner, OwnerOf(order));
  return owner->Submit(order, submission);
}

StatusOr<std::vector<Sighting>> ContextRouter::Survey(std::span<const Order* const> orders) {
  std::vector<Sighting> sightings(orders.size());
  std::map<Engine*, std::vector<size_t>> shares;
  for (size_t index = 0; index < orders.size(); ++index) {
    const StatusOr<Engine*> owner = OwnerOf(*orders[index]);
    if (owner.ok()) {
      shares[*owner].push_back(index);
    } else if (absl::IsDataLoss(owner.status())) {
      sightings[index].whole = Refused(MessageOf(owner.status()));
    } else {
      sightings[index] = OutOfSight(MessageOf(owner.status()));
    }
  }
  for (const auto& [engine, indexes] : shares) {
    std::vector<const Order*> own;
    for (const size_t index : indexes) own.push_back(orders[index]);
    const StatusOr<std::vector<Sighting>> seen = engine->Survey(own);
    if (engine == current_) RETURN_IF_ERROR(seen.status());
    for (size_t i = 0; i < indexes.size(); ++i)
      sightings[indexes[i]] = seen.ok() ? (*seen)[i] : OutOfSight(MessageOf(seen.status()));
  }
  return sightings;
}

Status ContextRouter::Release(const Order& order) {
  Engine* owner = OwnerOf(order).value_or(current_.load());
  Status released = owner->Release(order);
  // The executor repeats this call after an outage.
  if (absl::IsUnavailable(released) && owner == current_) return released;
  LogIfError(RemoveTree(ContextFileOf(order)));
  const std::scoped_lock lock(mutex_);
  owners_.erase(order.Id());
  if (released.ok() || owner == current_) return released;
  return FailedPrecondition(
      "{} may keep a record of the attempt {}, since the context that it ran in cannot be reached. "
      "{}",
      Name(), order.Id(), MessageOf(released));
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
