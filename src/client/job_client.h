#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "client/connection.h"
#include "spec/job_shape.h"

namespace shunter::client {

struct LogLine {
  Nanos time = 0;
  // A replica's name, or "service".
  std::string task;
  // stdout or stderr; for the service, info, warning or error.
  std::string stream;
  std::string text;
};

struct WatchOptions {
  // Gets the log in order, batch by batch. Without it only the job's state is watched.
  std::function<Status(const std::vector<LogLine>&)> on_lines;
  // Begin so many lines before the end.
  std::optional<int64_t> tail;
  // Go on to the job's end, not just to the present.
  bool follow = true;
  // Asked often; true ends a wait early, with CANCELLED. Watching can then be resumed.
  std::function<bool()> give_up;
  // Told once when the service goes away, and when it is first seen that the job has to queue.
  std::function<void(std::string_view)> on_notice;
};

// The custom jobs of one project and region.
class JobClient {
 public:
  JobClient(Connection* connection, std::string parent)
      : connection_(connection), parent_(std::move(parent)) {}

  // A job that has a name is copied beside its original.
  StatusOr<vertex::CustomJob> Create(const vertex::CustomJob& job);
  // By resource name, by id in any project, or the newest with that display name.
  StatusOr<vertex::CustomJob> Find(const std::string& reference);
  // Newest first.
  StatusOr<std::vector<vertex::CustomJob>> List(const std::string& filter, size_t limit);
  // The same for every project and region.
  JobClient Everywhere() const;
  Status Cancel(const std::string& name);
  Status Delete(const std::string& name);

  // Where a watch has got to.
  struct Progress {
    vertex::CustomJob job;
    Json cursor;
  };
  // Rides out restarts of the service, and neither skips nor repeats a line.
  Status Watch(Progress& progress, const WatchOptions& options);

 private:
  // Says whether more lines are waiting.
  StatusOr<bool> WatchOnce(Progress& progress, const WatchOptions& options);
  Status AwaitService(const WatchOptions& options) const;

  Connection* connection_;
  std::string parent_;
};

}  // namespace shunter::client
