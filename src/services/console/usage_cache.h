#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/recent_cache.h"
#include "node/supervisor/usage_file.h"

namespace shunter::console {

// Any number of samples as a few stretches of equal length. Each keeps the greatest of every
// figure, so no peak is lost.
class UsageHistory {
 public:
  void Add(const supervisor::Usage& sample);

  // Oldest first.
  const std::vector<supervisor::Usage>& Peaks() const { return peaks_; }
  const supervisor::Usage& Latest() const { return latest_; }

 private:
  std::vector<supervisor::Usage> peaks_;
  supervisor::Usage latest_;
  size_t count_ = 0;
  size_t samples_per_stretch_ = 1;
};

// Reads each line of a replica's usage file once, while somebody looks at it. Thread-safe.
class UsageCache {
 public:
  // A missing file has no samples.
  UsageHistory Read(const std::string& path);
  void DropIdle() { files_.DropUnusedFor(2 * kMinute); }

 private:
  struct Progress {
    int64_t offset = 0;
    UsageHistory history;
  };

  RecentCache<Progress> files_{1024};
};

}  // namespace shunter::console
