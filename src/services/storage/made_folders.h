#pragma once

#include <map>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"

namespace shunter::storage {

// When uploads made their folders. Forgetting one is safe: it is then treated as a job's, and stays
// on disk for longer. Thread-safe.
class MadeFolders {
 public:
  void Note(const std::string& key) {
    constexpr size_t kMaxCount = 10'000;
    const MutexLock lock(mutex_);
    if (times_.size() == kMaxCount) times_.clear();
    times_[key] = NowNanos();
  }

  // 0 if it is not known.
  Nanos TimeOf(const std::string& key) {
    const MutexLock lock(mutex_);
    const auto found = times_.find(key);
    return found == times_.end() ? 0 : found->second;
  }

 private:
  Mutex mutex_;
  std::map<std::string, Nanos> times_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::storage
