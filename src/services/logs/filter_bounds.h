#pragma once

#include <optional>
#include <string>

#include "api/resource/filter_syntax.h"
#include "base/clock.h"

// What a log filter implies, so that a poll reads a few records and not a week's. The filter itself
// still decides on each entry.
namespace shunter::logs {

struct TimeRange {
  Nanos earliest = 0;
  Nanos latest = kNever;
};

// No entry outside the range can match.
TimeRange TimeRangeOf(const resource::FilterNode& filter);

// The one job whose entries can match, if the filter names it.
std::optional<std::string> JobOf(const resource::FilterNode& filter);

}  // namespace shunter::logs
