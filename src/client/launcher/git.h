#pragma once

#include <string>

#include "base/status.h"

// What git knows of the user's code.
namespace shunter::launcher {

// The top of the repository that holds the absolute path `folder`, or "".
std::string RepositoryOf(std::string folder);

// The paths from `folder` of the files that git tracks below it, those of submodules too. Sorted.
// Outside a repository there are none.
StatusOr<Strings> TrackedFiles(const std::string& folder);

struct Revision {
  // Empty if there is no repository, or it has no commit yet.
  std::string commit;
  // A file differs from the commit, or is new and not ignored.
  bool dirty = false;
};
StatusOr<Revision> RevisionOf(const std::string& folder);

// A package's version from the nearest tag, such as 1.2.post3+g1a2b3c4; "0" without one.
std::string VersionFromTags(const std::string& folder);

}  // namespace shunter::launcher
