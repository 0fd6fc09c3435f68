#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"

// Copying a tree that running jobs are changing. It may have any depth and any kind of file. Links
// are not followed, and sockets and pipes, which hold no data, are left out.
namespace shunter::server {

struct TreeSize {
  int64_t files = 0;
  int64_t bytes = 0;
};

// The copy has the files that the folder `from` had at one moment, each in a version that it really
// had. So if a job always has a whole checkpoint, the copy has one. ABORTED if the tree changes too
// fast for that. `to` must not exist.
StatusOr<TreeSize> CopyTreeAtOneMoment(const std::string& from, const std::string& to);

// Takes each file as it finds it, which is enough for files that only grow, such as logs.
StatusOr<TreeSize> CopyTreeInOnePass(const std::string& from, const std::string& to);

StatusOr<TreeSize> MeasureTree(const std::string& folder);

}  // namespace shunter::server
