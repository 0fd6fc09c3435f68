#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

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

using LineSink = std::function<Status(const std::vector<LogLine>&)>;

}  // namespace shunter::client
