#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/fence.h"
#include "base/short_path.h"
#include "base/syscalls.h"

namespace shunter {
namespace {

namespace fs = std::filesystem;

Status Naming(const std::string& path, const Status& status) {
  return status.ok() ? status : Status(status.code(), Format("{}: {}", path, MessageOf(status)));
}

StatusOr<Fd> Lock(const std::string& path, int operation) {
  ASSIGN_OR_RETURN(Fd file, Open(path, O_RDWR | O_CREAT));
  if (TEMP_FAILURE_RETRY(flock(file.Get(), operation)) != 0) {
    return SystemError("Cannot lock {}", path);
  }
  return file;
}

Status SyncPath(const std::string& path, int flags) {
  ASSIGN_OR_RETURN(const Fd opened, Open(path, flags));
  return fsync(opened.Get()) == 0 ? OkStatus() : SystemError("Cannot write {}", path);
}

}  // namespace

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    Close();
    fd_ = other.Release();
  }
  return *this;
}

void Fd::Close() {
  if (!IsOpen()) return;
  // A caller may be about to report the failure that made it give up this descriptor.
  const int error_number = errno;
  close(Release());
  errno = error_number;
}

StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("Cannot make a pipe");
  return Pipe{.read = Fd(ends[0]), .write = Fd(ends[1])};
}

StatusOr<Fd> Open(const std::string& path, int flags, mode_t mode) {
  std::optional<Fd> fenced = OpenBehindFence(path, flags, mode);
  Fd file = fenced ? *std::move(fenced) : Fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file.IsOpen()) return SystemError("Cannot open {}", path);
  return file;
}

StatusOr<size_t> ReadSome(int fd, std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
  if (count < 0) return SystemError("Cannot read");
  return count;
}

StatusOr<std::string> ReadAt(int fd, int64_t offset, size_t length) {
  std::string bytes(length, '\0');
  size_t filled = 0;
  while (filled < length) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(fd, bytes.data() + filled, length - filled, offset + static_cast<int64_t>(filled)));
    if (count < 0) return SystemError("Cannot read");
    if (count == 0) break;
    filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

Status ForEachBlock(int fd, const std::function<Status(std::string_view)>& visit) {
  using Block = std::array<char, size_t{256} << 10U>;
  // Left unfilled, so that a small file touches only the pages that it needs.
  const auto block = std::make_unique_for_overwrite<Block>();
  while (true) {
    ASSIGN_OR_RETURN(const size_t count, ReadSome(fd, *block));
    if (count == 0) return OkStatus();
    RETURN_IF_ERROR(visit({block->data(), count}));
  }
}

StatusOr<std::string> ReadToEnd(int fd, size_t limit) {
  std::string bytes;
  RETURN_IF_ERROR(ForEachBlock(fd, [&](std::string_view block) {
    bytes += block;
    return bytes.size() > limit ? OutOfRange("It is over the limit of {} bytes.", limit)
                                : OkStatus();
  }));
  return bytes;
}

Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return SystemError("Cannot write");
    bytes.remove_prefix(count);
  }
  return OkStatus();
}

StatusOr<int64_t> FileSize(int fd) {
  struct stat info{};
  if (fstat(fd, &info) != 0) return SystemError("Cannot examine a file");
  return info.st_size;
}

StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_RDONLY));
  StatusOr<std::string> bytes = ReadToEnd(file.Get(), limit);
  RETURN_IF_ERROR(Naming(path, bytes.status()));
  return bytes;
}

Status WriteFile(const std::string& path, std::string_view bytes, mode_t mode) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  return Naming(path, WriteAll(file.Get(), bytes));
}

Status ReplaceFile(const std::string& path, std::string_view bytes, Durability durability,
                   mode_t mode) {
  const bool sync = durability == Durability::kSurvivesPowerLoss;
  const std::string temporary = Format("{}.{}.tmp", path, ThreadId());
  const Status status = [&]() -> Status {
    ASSIGN_OR_RETURN(Fd file, Open(temporary, O_WRONLY | O_CREAT | O_TRUNC, mode));
    RETURN_IF_ERROR(Naming(path, WriteAll(file.Get(), bytes)));
    if (sync && fsync(file.Get()) != 0) return SystemError("Cannot write {}", path);
    file.Close();  // A program that is open for writing cannot be run.
    if (rename(ShortPath(temporary).Get(), ShortPath(path).Get()) != 0)
      return SystemError("Cannot write {}", path);
    return sync ? SyncFolder(ParentOf(path)) : OkStatus();
  }();
  if (!status.ok()) unlink(ShortPath(temporary).Get());
  return status;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool IsLink(const std::string& path) {
  std::error_code unknown;
  return fs::is_symlink(path, unknown);
}

bool IsFolder(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

Status MakeFolders(const std::string& path, mode_t mode) {
  if (mkdir(ShortPath(path).Get(), mode) == 0) return OkStatus();
  if (errno == ENOENT && ParentOf(path) != path) {
    RETURN_IF_ERROR(MakeFolders(ParentOf(path), mode));
    if (mkdir(ShortPath(path).Get(), mode) == 0) return OkStatus();
  }
  const int error_number = errno;
  if (IsFolder(path)) return OkStatus();
  return ErrorFromErrno(error_number, "Cannot make the folder " + path);
}

Status SyncFolder(const std::string& path) { return SyncPath(path, O_RDONLY | O_DIRECTORY); }

Status SyncFileSystemOf(const std::string& folder) {
  ASSIGN_OR_RETURN(const Fd opened, Open(folder, O_RDONLY | O_DIRECTORY));
  return syncfs(opened.Get()) == 0 ? OkStatus() : SystemError("Cannot write {}", folder);
}

Status SyncTree(const std::string& folder) {
  constexpr size_t kMaxSingleSyncs = 128;
  Strings paths = {folder};
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (paths.size() == kMaxSingleSyncs) return SyncFileSystemOf(folder);
    const fs::file_status kind = entry->symlink_status(error);
    if (is_regular_file(kind) || is_directory(kind)) paths.push_back(entry->path());
  }
  if (error == std::errc::filename_too_long) return SyncFileSystemOf(folder);
  if (error) return ErrorFromErrno(error.value(), "Cannot list " + folder);
  for (const std::string& path : paths) RETURN_IF_ERROR(SyncPath(path, O_RDONLY));
  return OkStatus();
}

StatusOr<Strings> ListFolder(const std::string& path) {
  const std::optional<Fd> fenced = OpenBehindFence(path, O_PATH | O_DIRECTORY);
  if (fenced && !fenced->IsOpen()) return SystemError("Cannot list {}", path);
  Strings names;
  std::error_code error;
  for (fs::directory_iterator entry(fenced ? PathThrough(*fenced) : path, error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return ErrorFromErrno(error.value(), "Cannot list " + path);
  std::ranges::sort(names);
  return names;
}

Status RemoveTree(const std::string& path) {
  struct stat info{};
  if (lstat(ShortPath(path).Get(), &info) != 0 && errno == ENOENT) return OkStatus();
  if (S_ISDIR(info.st_mode)) {
    if ((info.st_mode & S_IRWXU) != S_IRWXU) chmod(ShortPath(path + "/").Get(), S_IRWXU);
    ASSIGN_OR_RETURN(const Strings names, ListFolder(ShortPath(path + "/").Path()));
    for (const std::string& name : names) RETURN_IF_ERROR(RemoveTree(Format("{}/{}", path, name)));
  }
  if (remove(ShortPath(path).Get()) != 0 && errno != ENOENT)
    return SystemError("Cannot remove {}", path);
  return OkStatus();
}

Strings PathsIn(const std::string& folder, std::string_view prefix) {
  Strings paths;
  for (const std::string& name : ListFolder(folder).value_or(Strings())) {
    if (name.starts_with(prefix)) paths.push_back(JoinPath(folder, name));
  }
  return paths;
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  return Format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

std::string ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string BaseName(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string AbsolutePath(const std::string& path) {
  std::error_code error;
  std::string absolute = fs::absolute(path, error).lexically_normal();
  if (absolute.size() > 1 && absolute.ends_with('/')) absolute.pop_back();
  return error ? path : absolute;
}

StatusOr<Fd> TryLock(const std::string& path) { return Lock(path, LOCK_EX | LOCK_NB); }

StatusOr<Fd> WaitForLock(const std::string& path) { return Lock(path, LOCK_EX); }

}  // namespace shunter
