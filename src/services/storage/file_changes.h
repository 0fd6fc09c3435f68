#pragma once

#include <sys/stat.h>

#include <cstdint>

#include "base/clock.h"
#include "base/status.h"

// Jobs change files without telling the service, so a file's size and times stand for its version.
// They can lag behind its content in three ways: two writes within one tick of the file system's
// clock get the same time, a long write() sets the time before it copies the bytes, and a write
// through a memory map sets it only if the page was clean.
namespace shunter::storage {

enum class FileSystem : uint8_t {
  kOrdinary,
  // A file gets another inode number when it is renamed or mounted again.
  kFuse,
  // Only a full sync reaches the pages of the underlying file.
  kOverlay,
  // Pages are never cleaned, so a write through a memory map may leave the times as they are.
  kMemory,
};

FileSystem FileSystemOf(int fd);

// Two changes that are this far apart get different times, on the file system that gave `time`.
Nanos TickOf(const timespec& time);

enum class Activity : uint8_t {
  // Any later write will change the file's times, except on FileSystem::kMemory.
  kSettled,
  // It became longer while it was watched, as a log does.
  kGrowing,
  kChanging,
};

// Closes the three gaps above, and updates `info`, which is the file's status. It waits for the
// clock's next tick only if the file last changed before `asked_at`, so calls that share that
// moment wait for one tick in all.
StatusOr<Activity> Settle(int fd, FileSystem system, Nanos asked_at, struct stat& info);

// What has become of the content of an open file since it had the status `before`.
StatusOr<Activity> ActivitySince(int fd, const struct stat& before);

// Gives a new file a time of modification that no later write can give it again.
void SetUniqueModificationTime(int fd);

}  // namespace shunter::storage
