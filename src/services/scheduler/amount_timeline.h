#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace shunter::scheduler {

// How much of something that is only counted, such as memory, will be free from now on, as far as
// timeouts tell. What a job without one holds is never freed.
class AmountTimeline {
 public:
  // `held` has the end and the amount of each running job.
  AmountTimeline(int64_t total, Nanos now, std::vector<std::pair<Nanos, int64_t>> held);

  int64_t FreeNow() const { return steps_.front().free; }
  bool IsFreeUntil(int64_t amount, Nanos end) const;
  // The moment from which so much stays free, or kNever.
  Nanos FreeFrom(int64_t amount) const;
  // A job whose `start` is kNever keeps the amount only from jobs that have no end.
  void Take(int64_t amount, Nanos start, Nanos end);

 private:
  struct Step {
    Nanos time = 0;
    int64_t free = 0;
    // Of this step and those before it.
    int64_t least_free = 0;
  };

  // The index of the step that begins at `time`, which is made if need be.
  size_t StepAt(Nanos time);
  void FindLeast();

  std::vector<Step> steps_;
  // The most that any job with no known start needs. They may run one by one, so it is no sum.
  int64_t kept_ = 0;
};

}  // namespace shunter::scheduler
