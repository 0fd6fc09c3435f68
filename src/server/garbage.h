#pragma once

#include <string>

#include "api/store/store.h"
#include "base/json.h"
#include "base/state_folder.h"

namespace shunter::executor {
class Executor;
}  // namespace shunter::executor

namespace shunter::storage {
class StorageApi;
}  // namespace shunter::storage

namespace shunter::server {

// The largest `olderThanDays`.
inline constexpr int64_t kMaxGarbageDays = 36'500;

struct GarbageSources {
  const StateFolder* state;
  store::Store* store;
  storage::StorageApi* storage;
  executor::Executor* executor;
  // The supervisor that this service starts.
  std::string own_program;
};

// Removes what the service can make again or nobody asks for any more, and never what a live job
// may use. The request has `olderThanDays` and `dryRun`. The answer's `removed` has a `count` and
// `bytes` for each kind of thing. What cannot be removed is an error once the rest has been.
StatusOr<Json> CollectGarbage(const GarbageSources& sources, const Json& request);

}  // namespace shunter::server
