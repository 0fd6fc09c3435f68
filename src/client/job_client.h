#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/spec/any_job.h"
#include "client/backoff.h"
#include "client/connection.h"
#include "client/log_line.h"

namespace shunter::client {

class LogFollower;

// A job of any kind, from its JSON.
StatusOr<spec::AnyJob> JobOf(const Json& json);

// Sorts them, newest first, and drops those past `limit`.
void KeepNewest(std::vector<spec::AnyJob>& jobs, size_t limit);
// `text` in quotes, for a list's filter.
std::string FilterLiteral(std::string_view text);

struct WatchOptions {
  // Gets the log in order, batch by batch. Without it only the job's state is watched.
  LineSink on_lines;
  // A log that may not be read is then worth only a notice.
  bool lines_are_optional = false;
  // Called after each answer, and so after its lines.
  std::function<void()> on_progress;
  // Begin so many lines before the end.
  std::optional<int64_t> tail;
  // Go on to the job's end, not just to the present.
  bool follow = true;
  // Asked often; true ends a wait early, with CANCELLED. Watching can then be resumed.
  std::function<bool()> give_up;
  // Told when the service goes away, and of a job that has to wait.
  Notifier on_notice;
};

// The jobs of one project and region.
class JobClient {
 public:
  JobClient(Connection* connection, std::string parent)
      : connection_(connection), parent_(std::move(parent)) {}

  Connection& Api() const { return *connection_; }
  const std::string& Parent() const { return parent_; }

  // By resource name, by id in any project, or the newest with that display name: of one's own if
  // there is any.
  StatusOr<spec::AnyJob> Find(const std::string& reference);
  // Newest first. The custom jobs of trials and tasks are left out unless `with_trials`.
  StatusOr<std::vector<spec::AnyJob>> List(const std::string& filter, size_t limit,
                                           bool with_trials);
  // What the others return of a tuning or NAS job may lack its trials. This has them.
  StatusOr<spec::AnyJob> Whole(const spec::AnyJob& job);
  // The same for every project and region, which only a local service can list.
  JobClient Everywhere() const;
  Status Cancel(const std::string& name);
  Status Delete(const std::string& name);

  // Where a watch has got to.
  struct Progress {
    spec::AnyJob job;
    Json cursor;
    // A tuning job's, if its lines are watched; and the ids of those that may yet have news.
    std::vector<vertex::Trial> trials;
    std::set<int64_t> open;
    bool has_more_lines = false;
    // At Google, in place of the cursor.
    std::shared_ptr<LogFollower> logs;
  };
  // Rides out restarts of the service, and neither skips nor repeats a line.
  Status Watch(Progress& progress, const WatchOptions& options);

 private:
  // At most one.
  StatusOr<std::vector<spec::AnyJob>> NewestNamed(const std::string& display_name);
  Status ListKind(std::string_view kind, const std::string& filter, size_t limit,
                  std::vector<spec::AnyJob>& jobs);
  Status WatchHere(Progress& progress, const WatchOptions& options);
  // Says whether more lines are waiting.
  StatusOr<bool> WatchOnce(Progress& progress, const WatchOptions& options);
  Status WatchAtGoogle(Progress& progress, const WatchOptions& options);
  // Says whether there was news.
  StatusOr<bool> PollOnce(Progress& progress, const WatchOptions& options);

  Connection* connection_;
  std::string parent_;
};

}  // namespace shunter::client
