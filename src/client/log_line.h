#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

namespace shunter::client {

// Its texts last only until the LineSink that is given it returns.
struct LogLine {
  Nanos time = 0;
  // A replica's name, or "service".
  std::string_view task;
  // stdout or stderr; for the service, info, warning or error.
  std::string_view stream;
  std::string_view text;
  // In a tuning job's log, the trial that it is from.
  std::string_view trial;
};

using LineSink = std::function<Status(const std::vector<LogLine>&)>;

}  // namespace shunter::client
