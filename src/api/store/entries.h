#pragma once

#include <string>
#include <vector>

#include "api/store/store.h"

// Finding resources without decoding them. Snapshot::Scan() stops at a damaged record; a loop that
// lists the names and loads each can pass over it.
namespace shunter::store {

struct Entry {
  std::string name;
  int64_t position = 0;
};

// The resources of `range`, oldest first.
StatusOr<std::vector<Entry>> EntriesIn(const Snapshot& snapshot, const Range& range);
// 0 if there is no such resource.
StatusOr<int64_t> PositionOf(const Snapshot& snapshot, const std::string& name);

// Whether an error is the store's as a whole, such as a full disk, and not one record's.
bool AffectsWholeStore(const Status& status);

}  // namespace shunter::store
