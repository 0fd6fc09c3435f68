#include "base/write_behind.h"

#include <fcntl.h>

namespace shunter {
namespace {

constexpr int64_t kStretch = int64_t{8} << 20U;
constexpr int64_t kInFlight = 8 * kStretch;

}  // namespace

void WriteBehind::Advance(int fd, int64_t size) {
  for (; started_ + kStretch <= size; started_ += kStretch) {
    // Waiting here too would consume a write error that the final fsync() must report.
    sync_file_range(fd, started_, kStretch, SYNC_FILE_RANGE_WRITE);
    if (started_ >= kInFlight)
      posix_fadvise(fd, started_ - kInFlight, kStretch, POSIX_FADV_DONTNEED);
  }
}

}  // namespace shunter
