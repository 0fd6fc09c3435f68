#pragma once

#include <atomic>
#include <vector>

#include "base/json.h"
#include "base/recent_cache.h"
#include "services/console/parts.h"

namespace shunter::console {

// The list of jobs, with its counts. While it is being looked at, a few bytes of each job stay in
// memory, so that a page reads only its own jobs, the new ones and the live ones. Thread-safe.
class JobList {
 public:
  explicit JobList(const Parts& parts);

  // By `state`, `kind`, `search`, `owner`, `offset` and `limit`. With `mine`, only the jobs of
  // `member`.
  StatusOr<Json> Page(const std::string& member, const StringMap& query);
  // It rises a moment after the store has lost a job.
  int64_t Deletions() const { return deletions_; }
  void DropIdle() { by_search_.DropUnusedFor(2 * kMinute); }

 private:
  struct Row {
    Nanos create_time = 0;
    int64_t position = 0;
    std::string_view kind;
    vertex::JobState state = vertex::JOB_STATE_UNSPECIFIED;
    std::string owner;
  };
  // The jobs that match one search.
  struct Matches {
    // Oldest first.
    std::vector<Row> rows;
    // They are the exact matches, and the others have been dropped.
    bool only_exact = false;
    int64_t last_position = 0;
    int64_t generation = 0;
    int64_t deletions = 0;
  };

  static Status Update(const store::Snapshot& snapshot, const std::string& search,
                       Matches& matches);

  const Parts parts_;
  std::atomic<int64_t> deletions_ = 0;
  RecentCache<Matches> by_search_{4};
  const jobs::JobEvents::Subscription on_job_;
};

}  // namespace shunter::console
