#pragma once

#include <string>

#include "services/storage/bucket.h"

namespace shunter::storage {

struct TreeRemoval {
  // The folders that were emptied and left in place, as prefixes.
  Strings kept_folders;
  // The first failure. All else is removed in spite of it.
  Status status;
};

// Removes all that is in a folder, given as a prefix, including what is no object. It follows no
// link. With `keep_folders`, which is for when jobs may be using them, folders are only emptied.
TreeRemoval EmptyFolder(const Bucket& bucket, const std::string& folder, bool keep_folders);

}  // namespace shunter::storage
