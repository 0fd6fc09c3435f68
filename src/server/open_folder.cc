#include "server/open_folder.h"

#include <dirent.h>
#include <fcntl.h>

#include <memory>

#include "base/short_path.h"

namespace shunter::server {

StatusOr<OpenFolder> OpenFolder::At(const std::string& path) {
  ASSIGN_OR_RETURN(Fd fd, Open(path, O_RDONLY | O_DIRECTORY));
  return OpenFolder(std::move(fd), path);
}

StatusOr<Fd> OpenFolder::OpenFile(const std::string& name, int flags, mode_t mode) const {
  Fd file(openat(fd_.Get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode));
  if (file.IsOpen()) return file;
  const int error = errno == ELOOP ? ENOENT : errno;
  return ErrorFromErrno(error, "Cannot open " + PathOf(name));
}

StatusOr<OpenFolder> OpenFolder::Enter(const std::string& name) const {
  ASSIGN_OR_RETURN(Fd opened, OpenFile(name, O_RDONLY | O_DIRECTORY));
  return OpenFolder(std::move(opened), PathOf(name));
}

StatusOr<struct stat> OpenFolder::Examine(const std::string& name) const {
  struct stat info{};
  if (fstatat(fd_.Get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) return info;
  return SystemError("Cannot examine {}/{}", path_, name);
}

StatusOr<OpenFolder::Listing> OpenFolder::List() const {
  ASSIGN_OR_RETURN(Fd again, OpenFile(".", O_RDONLY | O_DIRECTORY));
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(again.Release()), closedir);
  if (!stream) return SystemError("Cannot list {}", path_);
  for (Listing listing;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr && errno != 0) return SystemError("Cannot list {}", path_);
    if (entry == nullptr) return listing;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") listing.emplace(name, entry->d_ino);
  }
}

Status OpenFolder::Remove(const std::string& name) const {
  if (absl::IsNotFound(Examine(name).status())) return OkStatus();
  return RemoveTree(Format("{}/{}", PathThrough(fd_), name));
}

}  // namespace shunter::server
