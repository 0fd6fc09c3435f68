#pragma once

#include <sys/types.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"

namespace shunter {

// Owns a file descriptor. Every one that shunter opens is close-on-exec.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept;
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { Close(); }

  int Get() const { return fd_; }
  bool IsOpen() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }
  void Close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

StatusOr<Pipe> MakePipe();
StatusOr<Fd> Open(const std::string& path, int flags, mode_t mode = 0600);

// Returns 0 only at the end.
StatusOr<size_t> ReadSome(int fd, std::span<char> buffer);
// Up to `length` bytes at `offset`; fewer only at the end of the file.
StatusOr<std::string> ReadAt(int fd, int64_t offset, size_t length);
// Passes `visit` everything from the current position on.
Status ForEachBlock(int fd, const std::function<Status(std::string_view)>& visit);
// OUT_OF_RANGE past `limit` bytes.
StatusOr<std::string> ReadToEnd(int fd, size_t limit = SIZE_MAX);
Status WriteAll(int fd, std::string_view bytes);
StatusOr<int64_t> FileSize(int fd);

StatusOr<std::string> ReadFile(const std::string& path, size_t limit = SIZE_MAX);
Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode = 0600);

enum class Durability : uint8_t { kSurvivesProcess, kSurvivesPowerLoss };
// A reader sees the old content or the new, never a part.
Status ReplaceFile(const std::string& path, std::string_view bytes, Durability durability,
                   mode_t mode = 0600);

bool Exists(const std::string& path);
bool IsFolder(const std::string& path);
bool IsLink(const std::string& path);
// Makes missing parents too.
Status MakeFolders(const std::string& path, mode_t mode = 0700);
Status SyncFolder(const std::string& path);
// One wait for all that has been written to it, where a sync of each file would be thousands.
Status SyncFileSystemOf(const std::string& folder);
// All that is in a folder. A small one does not wait for what others have written to its disk.
Status SyncTree(const std::string& folder);
// Names, sorted.
StatusOr<Strings> ListFolder(const std::string& path);
// The paths of those that begin with `prefix`; none if the folder cannot be read.
Strings PathsIn(const std::string& folder, std::string_view prefix = "");
// Follows no link, removes read-only folders too, and is OK if `path` is missing.
Status RemoveTree(const std::string& path);

// With one slash between them, even if `folder` ends in one.
std::string JoinPath(std::string_view folder, std::string_view name);
std::string ParentOf(std::string_view path);
std::string BaseName(std::string_view path);
// Without `.`, `..` or a final slash.
std::string AbsolutePath(const std::string& path);

// An exclusive lock, held until every copy of the descriptor is closed, in children too.
// UNAVAILABLE if another holds it.
StatusOr<Fd> TryLock(const std::string& path);
StatusOr<Fd> WaitForLock(const std::string& path);

}  // namespace shunter
