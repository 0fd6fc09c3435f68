#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "base/mutex.h"

namespace shunter::pipelines {

// Vertex's limit, for each project and region.
inline constexpr size_t kMaxRuns = 300;

// The live pipeline jobs of each location, oldest first. The first so many may run. Thread-safe.
class RunQueue {
 public:
  explicit RunQueue(size_t max_runs = kMaxRuns) : max_runs_(max_runs) {}

  // Joins the line, unless the job is in it, and says whether it may run.
  bool TakeTurn(const std::string& job_name);
  // Whether a job of that name would have to wait.
  bool IsFull(const std::string& job_name) const;
  // Returns the last job that may now run, if its turn can have come only now.
  std::optional<std::string> Remove(const std::string& job_name);

 private:
  const size_t max_runs_;
  mutable Mutex mutex_;
  std::map<std::string, std::deque<std::string>> lines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::pipelines
