#pragma once

#include <optional>

#include "base/clock.h"
#include "services/logs/query_syntax.h"

// What a query implies, so that a poll reads a few records and not a week's. The query itself still
// decides on each entry.
namespace shunter::logs {

struct TimeRange {
  Nanos earliest = 0;
  Nanos latest = kNever;
};

// No entry outside the range can match.
TimeRange TimeRangeOf(const QueryNode& query);

// The only jobs whose entries can match, if the query names them.
std::optional<Strings> JobsOf(const QueryNode& query);

}  // namespace shunter::logs
