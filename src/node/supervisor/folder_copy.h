#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/clock.h"
#include "base/status.h"

namespace shunter::supervisor {

// Tells one version of a file from the next. A copy has the same stamp as its original.
struct FileStamp {
  int64_t size = 0;
  Nanos modified = 0;

  static FileStamp Of(const struct stat& info);
  bool operator==(const FileStamp&) const = default;
};

// By path below the folder.
using FileStamps = std::map<std::string, FileStamp>;

using EntryFilter = std::function<bool(const std::string& relative, const struct stat& info)>;

struct CopyOptions {
  std::string from;
  std::string to;
  // Asked of each entry of `from`. A folder that is not wanted is not entered.
  EntryFilter wanted = [](const std::string&, const struct stat&) { return true; };
  // Asked of an entry of `to` that is in the way.
  EntryFilter replaceable = [](const std::string&, const struct stat&) { return true; };
  // Use hard links where the file system allows, which take no time and no room.
  bool link = false;
  // A program is still writing to `from`, so a file may be half written or vanish.
  bool live = false;
};

// Copies files, symbolic links and folders of any depth, and skips other kinds of entry. Each file
// appears whole or not at all, and `to` is made only if there is a file for it. It goes on after an
// error, and returns the first.
//
// `copied` holds what earlier calls copied, which is not copied again, and gains what this one
// does. ABORTED means that a live folder changed too fast to be copied whole.
Status CopyFolder(const CopyOptions& options, FileStamps& copied);
Status CopyFolder(const CopyOptions& options);

}  // namespace shunter::supervisor
