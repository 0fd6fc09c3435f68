#include "server/file_copy.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace shunter::server {
namespace {

StatusOr<struct stat> Examine(const Fd& file, const std::string& path) {
  struct stat info{};
  if (fstat(file.Get(), &info) != 0) return SystemError("Cannot examine {}", path);
  return info;
}

// Whether the file still begins with the first `size` bytes of its copy.
StatusOr<bool> BeginsWith(const Fd& file, const Fd& copy, int64_t size) {
  constexpr int64_t kBlock = int64_t{1} << 20U;
  for (int64_t offset = 0; offset < size; offset += kBlock) {
    const auto length = static_cast<size_t>(std::min(kBlock, size - offset));
    ASSIGN_OR_RETURN(const std::string now, ReadAt(file.Get(), offset, length));
    ASSIGN_OR_RETURN(const std::string copied, ReadAt(copy.Get(), offset, length));
    if (now.size() != length || now != copied) return false;
  }
  return true;
}

// Returns the size of the copy, or nothing if it must be made again.
StatusOr<std::optional<int64_t>> TryToCopy(const Fd& file, const Fd& copy, const std::string& path,
                                           bool may_be_open) {
  ASSIGN_OR_RETURN(const struct stat at_first, Examine(file, path));
  const bool closed = !MayBeOpenForWriting(file);
  if (!closed && !may_be_open) return std::nullopt;
  ASSIGN_OR_RETURN(const struct stat copied, CopyContent(file, copy, path));
  ASSIGN_OR_RETURN(const struct stat at_last, Examine(file, path));
  // Removing a file changes its other time, and does not spoil the copy.
  const bool unchanged =
      at_first.st_size == at_last.st_size && NanosOf(at_first.st_mtim) == NanosOf(at_last.st_mtim);
  if (closed && unchanged && !MayBeOpenForWriting(file)) return copied.st_size;
  if (!may_be_open) return std::nullopt;
  ASSIGN_OR_RETURN(const bool only_grew, BeginsWith(file, copy, copied.st_size));
  return only_grew ? std::optional(copied.st_size) : std::nullopt;
}

}  // namespace

bool MayBeOpenForWriting(const Fd& file) {
  // The kernel refuses a read lease on such a file. It announces a writer that comes during the
  // lease with a signal, and this one is ignored by default.
  fcntl(file.Get(), F_SETSIG, SIGURG);
  if (fcntl(file.Get(), F_SETLEASE, F_RDLCK) != 0) return true;
  fcntl(file.Get(), F_SETLEASE, F_UNLCK);
  return false;
}

bool IsSameVersion(const struct stat& a, const struct stat& b) {
  return a.st_ino == b.st_ino && a.st_mode == b.st_mode && a.st_size == b.st_size &&
         NanosOf(a.st_ctim) == NanosOf(b.st_ctim);
}

// The store recognises an object by its time, and so keeps its metadata.
Status CopyTimes(const struct stat& original, const Fd& copy, const std::string& path) {
  if (futimens(copy.Get(), std::array{original.st_atim, original.st_mtim}.data()) == 0)
    return OkStatus();
  return SystemError("Cannot set the time of the copy of {}", path);
}

StatusOr<struct stat> CopyContent(const Fd& file, const Fd& copy, const std::string& path) {
  ASSIGN_OR_RETURN(const struct stat info, Examine(file, path));
  // Small pieces let a signal through.
  constexpr off_t kPiece = off_t{16} << 20U;
  if (lseek(copy.Get(), 0, SEEK_CUR) > 0 &&
      (ftruncate(copy.Get(), 0) != 0 || lseek(copy.Get(), 0, SEEK_SET) != 0))
    return SystemError("Cannot copy {}", path);
  for (off_t done = 0; done < info.st_size;) {
    const ssize_t sent = TEMP_FAILURE_RETRY(
        sendfile(copy.Get(), file.Get(), &done, std::min(kPiece, info.st_size - done)));
    if (sent < 0) return SystemError("Cannot copy {}", path);
    if (sent == 0) break;
  }
  RETURN_IF_ERROR(CopyTimes(info, copy, path));
  return info;
}

StatusOr<int64_t> CopyOneVersion(const Fd& file, const Fd& copy, const std::string& path,
                                 int64_t earlier_size, const WriterWait& wait) {
  constexpr int kFewestTries = 3;
  for (int tries = 1;; ++tries, SleepFor(kMillisecond)) {
    ASSIGN_OR_RETURN(const int64_t size, FileSize(file.Get()));
    const bool may_be_open = NowNanos() > wait.for_close && size >= earlier_size;
    earlier_size = std::max(earlier_size, size);
    ASSIGN_OR_RETURN(const auto copied, TryToCopy(file, copy, path, may_be_open));
    if (copied) return *copied;
    if (tries >= kFewestTries && NowNanos() > wait.give_up) {
      return Aborted(
          "{} is being rewritten in place, so no whole version of it could be copied. Try again, "
          "or have the job write a new file and rename it.",
          path);
    }
  }
}

}  // namespace shunter::server
