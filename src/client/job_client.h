#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "client/connection.h"
#include "spec/any_job.h"

namespace shunter::client {

struct LogLine {
  Nanos time = 0;
  // A replica's name, or "service".
  std::string task;
  // stdout or stderr; for the service, info, warning or error.
  std::string stream;
  std::string text;
  // In a tuning job's log, the trial that it is from.
  std::string trial;
};

struct WatchOptions {
  // Gets the log in order, batch by batch. Without it only the job's state is watched.
  std::function<Status(const std::vector<LogLine>&)> on_lines;
  // Called after each answer, and so after its lines.
  std::function<void()> on_progress;
  // Begin so many lines before the end.
  std::optional<int64_t> tail;
  // Go on to the job's end, not just to the present.
  bool follow = true;
  // Asked often; true ends a wait early, with CANCELLED. Watching can then be resumed.
  std::function<bool()> give_up;
  // Told once when the service goes away, and when it is first seen that the job has to queue.
  std::function<void(std::string_view)> on_notice;
};

// The jobs of one project and region.
class JobClient {
 public:
  JobClient(Connection* connection, std::string parent)
      : connection_(connection), parent_(std::move(parent)) {}

  Connection& Api() const { return *connection_; }
  const std::string& Parent() const { return parent_; }

  // A job that has a name is copied beside its original.
  StatusOr<spec::AnyJob> Create(spec::AnyJob job);
  // By resource name, by id in any project, or the newest with that display name.
  StatusOr<spec::AnyJob> Find(const std::string& reference);
  // Newest first. The custom jobs of trials are left out unless `with_trials`.
  StatusOr<std::vector<spec::AnyJob>> List(const std::string& filter, size_t limit,
                                           bool with_trials);
  // What the others return of a tuning job may lack its trials. This has them.
  StatusOr<spec::AnyJob> Whole(const spec::AnyJob& job);
  // The same for every project and region.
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
  };
  // Rides out restarts of the service, and neither skips nor repeats a line.
  Status Watch(Progress& progress, const WatchOptions& options);

 private:
  Status ListKind(std::string_view kind, const std::string& filter, size_t limit,
                  std::vector<spec::AnyJob>& jobs);
  // Says whether more lines are waiting.
  StatusOr<bool> WatchOnce(Progress& progress, const WatchOptions& options);
  Status AwaitService(const WatchOptions& options) const;

  Connection* connection_;
  std::string parent_;
};

}  // namespace shunter::client
