#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace shunter::launcher {

// A package as any tool's lock file has it.
struct LockedPackage {
  std::string name;
  std::string version;
  std::string marker;
  Strings hashes;
  // Where it comes from: at most one of an index, a URL, and a path from the lock's folder.
  std::string index;
  std::string url;
  std::string path;
};
using LockedPackages = std::vector<LockedPackage>;

// The URL by which pip installs one commit of a git repository.
std::string GitUrl(std::string_view repository, std::string_view commit,
                   std::string_view subfolder);

// A requirements file knows no extras or groups, so each test for one in `marker` becomes one that
// always holds, if `chosen` has it, or never does.
std::string WithChoicesMade(std::string_view marker, const Strings& chosen);

}  // namespace shunter::launcher
