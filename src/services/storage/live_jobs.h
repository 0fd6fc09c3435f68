#pragma once

#include <vector>

#include "api/store/store.h"
#include "base/clock.h"

namespace shunter::storage {

// When the oldest jobs that have not ended were made, up to `max_count` of them. Such a job may be
// using any folder of any bucket.
StatusOr<std::vector<Nanos>> CreationsOfLiveJobs(store::Store& store, size_t max_count);

// kNever if every job has ended.
StatusOr<Nanos> CreationOfOldestLiveJob(store::Store& store);

// Also true if the store cannot tell.
inline bool AnyJobIsLive(store::Store& store) {
  return CreationOfOldestLiveJob(store).value_or(0) != kNever;
}

}  // namespace shunter::storage
