#pragma once

#include <future>
#include <string_view>

#include "api/store/store.h"
#include "base/mutex.h"

// The checks behind /healthz. Anybody may ask, so their errors name no path and no job.
namespace shunter::server {

// An error if the loop that follows `subject` has been stalled for longer than `limit`.
Status CheckLoop(std::string_view subject, Nanos stalled_for, Nanos limit);

// Finds out whether the store's writer works by giving it an empty write. Thread-safe.
class WriterProbe {
 public:
  explicit WriterProbe(store::Store* store) : store_(store) {}

  // Waits a few seconds at most. Callers share the probe that is under way.
  Status Check();

 private:
  store::Store* store_;
  Mutex mutex_;
  std::shared_future<Status> probe_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point deadline_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::server
