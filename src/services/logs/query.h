#pragma once

#include <optional>
#include <string_view>

#include "services/logs/query_bounds.h"
#include "services/logs/query_functions.h"

namespace shunter::logs {

// A filter in Cloud Logging's query language, ready to use.
struct Query {
  EntryTest matches;
  TimeRange times;
  // The only jobs whose entries can match, if it names them.
  std::optional<Strings> jobs;
};

// INVALID_ARGUMENT for a field that no entry has, a value that a field cannot have, and whatever
// else could never match.
StatusOr<Query> CompileQuery(std::string_view text);

}  // namespace shunter::logs
