#include "services/scheduler/amount_timeline.h"

#include <algorithm>
#include <iterator>

namespace shunter::scheduler {

AmountTimeline::AmountTimeline(int64_t total, Nanos now,
                               std::vector<std::pair<Nanos, int64_t>> held) {
  for (const auto& [end, amount] : held) total -= amount;
  std::erase_if(held, [](const auto& job) { return job.first == kNever || job.second == 0; });
  std::ranges::sort(held);
  steps_.push_back({.time = now, .free = total});
  for (const auto& [end, amount] : held) {
    if (steps_.back().time != end) steps_.push_back({.time = end, .free = steps_.back().free});
    steps_.back().free += amount;
  }
  FindLeast();
}

bool AmountTimeline::IsFreeUntil(int64_t amount, Nanos end) const {
  if (amount == 0) return true;
  if (end == kNever && steps_.back().free - kept_ < amount) return false;
  const auto after =
      std::ranges::lower_bound(steps_.begin() + 1, steps_.end(), end, {}, &Step::time);
  return std::prev(after)->least_free >= amount;
}

Nanos AmountTimeline::FreeFrom(int64_t amount) const {
  if (amount == 0) return steps_.front().time;
  Nanos from = kNever;
  for (size_t i = steps_.size(); i > 0 && steps_[i - 1].free >= amount; --i)
    from = steps_[i - 1].time;
  return from;
}

void AmountTimeline::Take(int64_t amount, Nanos start, Nanos end) {
  if (amount == 0) return;
  if (start == kNever) {
    kept_ = std::max(kept_, amount);
    return;
  }
  const size_t first = StepAt(start);
  const size_t last = end == kNever ? steps_.size() : StepAt(end);
  for (size_t i = first; i < last; ++i) steps_[i].free -= amount;
  FindLeast();
}

size_t AmountTimeline::StepAt(Nanos time) {
  auto step = std::ranges::lower_bound(steps_, time, {}, &Step::time);
  if (step == steps_.end() || step->time != time)
    step = steps_.insert(step, {.time = time, .free = std::prev(step)->free});
  return step - steps_.begin();
}

void AmountTimeline::FindLeast() {
  int64_t least = INT64_MAX;
  for (Step& step : steps_) step.least_free = least = std::min(least, step.free);
}

}  // namespace shunter::scheduler
