#include "services/storage/file_changes.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>

namespace shunter::storage {
namespace {

// The kernel's clock for files ticks at least every 10 ms.
constexpr Nanos kFineTick = 20 * kMillisecond;
// Lustre, some NFS servers and ext4 with small inodes keep whole seconds.
constexpr Nanos kCoarseTick = kSecond + kFineTick;
// FUSE_SUPER_MAGIC, which the headers of Linux lack before 5.17.
constexpr int kFuseMagic = 0x65735546;

// Writing a page out also write-protects it, so the next write through a map sets the times.
Status CleanMappedPages(int fd, FileSystem system) {
  const int result =
      system == FileSystem::kOverlay
          ? fdatasync(fd)
          : sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
  if (result == 0 || errno == EINVAL || errno == ENOSYS || errno == EROFS) return OkStatus();
  return SystemError("Cannot write a file's changes to its disk");
}

// A search for data takes the inode's lock, and so waits for a write() that is under way. Starting
// past the end, it finds nothing and leaves the position alone.
StatusOr<struct stat> StatusBetweenWrites(int fd) {
  lseek(fd, INT64_MAX, SEEK_DATA);
  // A network file system answers from its cache unless it is told to ask the server.
  struct statx refreshed{};
  statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &refreshed);
  struct stat info{};
  if (fstat(fd, &info) != 0) return SystemError("Cannot examine a file");
  return info;
}

Activity KindOfChange(const struct stat& before, const struct stat& after) {
  // An empty file that fills up has more likely been truncated for a rewrite.
  return before.st_size > 0 && after.st_size > before.st_size ? Activity::kGrowing
                                                              : Activity::kChanging;
}

void SetTimes(int fd, Nanos time) {
  const timespec exact{.tv_sec = time / kSecond, .tv_nsec = time % kSecond};
  futimens(fd, std::array{exact, exact}.data());
}

}  // namespace

Nanos TickOf(const timespec& time) { return time.tv_nsec == 0 ? kCoarseTick : kFineTick; }

FileSystem FileSystemOf(int fd) {
  struct statfs disk{};
  if (fstatfs(fd, &disk) != 0) return FileSystem::kOrdinary;
  switch (disk.f_type) {
    case kFuseMagic:
      return FileSystem::kFuse;
    case OVERLAYFS_SUPER_MAGIC:
      return FileSystem::kOverlay;
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
      return FileSystem::kMemory;
    default:
      return FileSystem::kOrdinary;
  }
}

StatusOr<Activity> Settle(int fd, FileSystem system, Nanos asked_at, struct stat& info) {
  const struct stat before = info;
  const Nanos changed = NanosOf(before.st_ctim);
  const Nanos tick = TickOf(before.st_ctim);
  // A time far ahead comes from another machine's clock, and waiting would prove nothing.
  if (const Nanos age = NowNanos() - changed; age > -tick && age < tick) {
    if (changed > asked_at) return Activity::kChanging;
    SleepFor(tick - age);
  }
  RETURN_IF_ERROR(CleanMappedPages(fd, system));
  ASSIGN_OR_RETURN(info, StatusBetweenWrites(fd));
  return NanosOf(info.st_ctim) == changed ? Activity::kSettled : KindOfChange(before, info);
}

StatusOr<Activity> ActivitySince(int fd, const struct stat& before) {
  ASSIGN_OR_RETURN(const struct stat now, StatusBetweenWrites(fd));
  // Deleting or replacing a file moves its time of change, and leaves the open content as it is.
  const bool same =
      now.st_size == before.st_size && NanosOf(now.st_mtim) == NanosOf(before.st_mtim) &&
      (NanosOf(now.st_ctim) == NanosOf(before.st_ctim) || now.st_nlink != before.st_nlink);
  return same ? Activity::kSettled : KindOfChange(before, now);
}

void SetUniqueModificationTime(int fd) {
  const Nanos now = NowNanos();
  SetTimes(fd, now);
  // Where only whole seconds are kept, only a second that has passed is safe.
  if (struct stat info{}; fstat(fd, &info) == 0 && info.st_mtim.tv_nsec == 0)
    SetTimes(fd, now - kCoarseTick);
}

}  // namespace shunter::storage
