#include "base/short_path.h"

#include <fcntl.h>

#include "base/fence.h"

namespace shunter {

ShortPath::ShortPath(std::string path) : path_(std::move(path)) {
  const size_t name = path_.rfind('/') + 1;
  if (std::optional<Fd> fenced = OpenBehindFence(path_.substr(0, name), O_PATH | O_DIRECTORY)) {
    // Through a descriptor that is not open, the caller's own system call finds nothing.
    if (path_.substr(name) != "..") folder_ = *std::move(fenced);
    path_.replace(0, name, PathThrough(folder_) + "/");
    return;
  }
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
