#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "client/connection.h"
#include "client/log_line.h"

namespace shunter::client {

// Reads one job's entries from Cloud Logging as they come, each once. Entries show up late and out
// of order there, so it goes by the time of their receipt, and reads the latest moments again.
class LogFollower {
 public:
  // `tail` leaves out all but so many of the entries that are there at the first poll.
  LogFollower(Connection* connection, const std::string& job_name, Nanos create_time,
              std::optional<int64_t> tail);

  // Passes on those that are new, a page at a time. It pauses to keep within the project's quota.
  // After an error it can be called again.
  Status Poll(const LineSink& take, const std::function<bool()>& give_up);

  // The service's own last line has been read.
  bool SawEnd() const { return saw_end_; }

 private:
  StatusOr<Json> ReadPage(const Json& request, const std::function<bool()>& give_up);
  Status ReadTail(const LineSink& take, const std::function<bool()>& give_up);
  Json Request(std::string_view order) const;
  Status PassOn(const Json& entries, const LineSink& take);

  Connection* connection_;
  std::string project_;
  std::string job_id_;
  std::optional<int64_t> tail_;
  Nanos written_from_;
  // All that was received before this has been read.
  Nanos received_from_ = 0;
  // When each entry from then on was received, by its id.
  std::map<std::string, Nanos> seen_;
  std::deque<Nanos> recent_reads_;
  bool saw_end_ = false;
};

}  // namespace shunter::client
