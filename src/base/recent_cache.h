#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"

namespace shunter {

// The values that were last put in, for work that goes on over several requests. Thread-safe.
template <typename Value>
class RecentCache {
 public:
  // The oldest go when the costs add up to more than `budget`, but the newest always stays.
  explicit RecentCache(size_t budget) : budget_(budget) {}

  std::optional<Value> Find(std::string_view key) {
    const MutexLock lock(mutex_);
    const auto found = std::ranges::find(kept_, key, &Kept::key);
    return found == kept_.end() ? std::nullopt : std::optional(found->value);
  }

  // The caller has the value to itself until it puts it back.
  std::optional<Value> Take(std::string_view key) {
    const MutexLock lock(mutex_);
    const auto found = std::ranges::find(kept_, key, &Kept::key);
    if (found == kept_.end()) return std::nullopt;
    std::optional<Value> value = std::move(found->value);
    kept_.erase(found);
    return value;
  }

  void Put(std::string key, Value value, size_t cost = 1) {
    const MutexLock lock(mutex_);
    kept_.remove_if([&](const Kept& old) { return old.key == key; });
    kept_.push_front({std::move(key), std::move(value), cost, SteadyNanos()});
    auto last = std::next(kept_.begin());
    while (last != kept_.end() && (cost += last->cost) <= budget_) ++last;
    kept_.erase(last, kept_.end());
  }

  void DropUnusedFor(Nanos length) {
    const MutexLock lock(mutex_);
    kept_.remove_if([&](const Kept& old) { return SteadyNanos() - old.time >= length; });
  }

 private:
  struct Kept {
    std::string key;
    Value value;
    size_t cost;
    Nanos time;
  };

  const size_t budget_;
  Mutex mutex_;
  // The newest comes first.
  std::list<Kept> kept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter
