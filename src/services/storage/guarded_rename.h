#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "services/storage/file_changes.h"

// Changes to a folder's entry that must not destroy a file that another process has just made or
// written there. Like the system calls, they return 0 or set errno, which is EEXIST if the entry is
// not as expected.
namespace shunter::storage {

struct GuardedName {
  int folder = -1;
  std::string name;
  FileSystem system = FileSystem::kOrdinary;
};

// `expected` is the entry's own status, or nothing if there must be no entry.
int RenameIfUnchanged(const std::string& from, const GuardedName& to,
                      const std::optional<struct stat>& expected);
int UnlinkIfUnchanged(const GuardedName& target, const struct stat& expected);

}  // namespace shunter::storage
