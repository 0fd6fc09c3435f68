#include "base/short_path.h"

#include <fcntl.h>

namespace shunter {

ShortPath::ShortPath(std::string path) : path_(std::move(path)) {
  // This leaves room for callers to append a name.
  constexpr size_t kLongest = 3500;
  while (path_.size() > kLongest) {
    const size_t slash = path_.rfind('/', kLongest);
    if (slash == std::string::npos || slash < kLongest / 2) return;
    StatusOr<Fd> folder = Open(path_.substr(0, slash), O_PATH | O_DIRECTORY);
    // The caller's own system call then fails too, and reports it.
    if (!folder.ok()) return;
    folder_ = *std::move(folder);
    path_.replace(0, slash, PathThrough(folder_));
  }
}

std::string PathThrough(const Fd& file) { return Format("/proc/self/fd/{}", file.Get()); }

}  // namespace shunter
