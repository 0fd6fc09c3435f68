#pragma once

#include <string>

#include "base/json.h"
#include "base/state_folder.h"
#include "store/store.h"

namespace shunter::server {

// The largest `olderThanDays`.
inline constexpr int64_t kMostGarbageDays = 36'500;

// Removes what the service can make again or nobody asks for any more, and never what a live job
// may use. The request has `olderThanDays` and `dryRun`. The answer's `removed` has a `count` and
// `bytes` for each kind of thing. `own_program` is the supervisor that this service starts.
StatusOr<Json> CollectGarbage(const StateFolder& state, store::Store& store,
                              const std::string& own_program, const Json& request);

}  // namespace shunter::server
