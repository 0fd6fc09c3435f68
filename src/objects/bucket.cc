#include "objects/bucket.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "objects/object_name.h"

namespace shunter::objects {
namespace {

// Another request may remove an empty folder just as we put something into it.
constexpr int kMostTries = 20;

std::string FolderOf(const std::string& path) { return Contains(path, "/") ? ParentOf(path) : ""; }

unsigned char TypeOf(int folder, const dirent& entry) {
  struct stat info{};
  if (entry.d_type != DT_UNKNOWN) return entry.d_type;
  if (fstatat(folder, entry.d_name, &info, AT_SYMLINK_NOFOLLOW) != 0) return DT_UNKNOWN;
  return IFTODT(info.st_mode);
}

Status Sync(const Fd& folder) {
  // Some FUSE file systems have no such call.
  if (fsync(folder.Get()) == 0 || errno == EINVAL || errno == ENOSYS) return OkStatus();
  return SystemError("Cannot write to the bucket");
}

}  // namespace

StatusOr<Bucket> Bucket::Open(std::string name, std::string folder) {
  Bucket bucket;
  ASSIGN_OR_RETURN(bucket.root_, shunter::Open(folder, O_PATH | O_DIRECTORY));
  struct statfs disk{};
  bucket.has_lasting_inodes_ =
      fstatfs(bucket.root_.Get(), &disk) != 0 || disk.f_type != FUSE_SUPER_MAGIC;
  bucket.name_ = std::move(name);
  bucket.folder_ = std::move(folder);
  return bucket;
}

StatusOr<Bucket::Node> Bucket::OpenBeneath(const std::string& path, int flags) const {
  open_how how{.flags = static_cast<uint64_t>(flags | O_RDONLY | O_CLOEXEC | O_NOCTTY),
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  Node node;
  for (int tries = 0; tries < kMostTries && !node.fd.IsOpen() && (tries == 0 || errno == EAGAIN);
       ++tries) {
    node.fd = Fd(static_cast<int>(
        syscall(SYS_openat2, root_.Get(), path.empty() ? "." : path.c_str(), &how, sizeof how)));
  }
  if (!node.fd.IsOpen() && (errno == EXDEV || errno == ELOOP || errno == ENXIO)) errno = ENOENT;
  if (!node.fd.IsOpen() || fstat(node.fd.Get(), &node.info) != 0) {
    return SystemError("Cannot open gs://{}/{}", name_, path);
  }
  return node;
}

StatusOr<Bucket::Node> Bucket::OpenFile(const std::string& path) const {
  // Without O_NONBLOCK a named pipe would hold this thread for ever.
  ASSIGN_OR_RETURN(Node node, OpenBeneath(path, O_NONBLOCK));
  if (!S_ISREG(node.info.st_mode)) return NotFound("gs://{}/{} is not a file.", name_, path);
  return node;
}

StatusOr<Bucket::Node> Bucket::OpenFolder(const std::string& path) const {
  return OpenBeneath(path, O_DIRECTORY);
}

StatusOr<std::vector<Bucket::Entry>> Bucket::Entries(const std::string& path) const {
  ASSIGN_OR_RETURN(Node folder, OpenFolder(path));
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(folder.fd.Get()), closedir);
  if (!stream) return SystemError("Cannot list gs://{}/{}", name_, path);
  const int fd = folder.fd.Release();

  std::vector<Entry> entries;
  while (const dirent* entry = readdir(stream.get())) {
    const std::optional<std::string> segment = SegmentOfEntry(entry->d_name);
    if (!segment) continue;
    const unsigned char type = TypeOf(fd, *entry);
    const bool is_file = type == DT_REG ||
                         (type == DT_LNK &&
                          OpenFile(Format("{}/{}", path.empty() ? "." : path, entry->d_name)).ok());
    if (type == DT_DIR || (is_file && !segment->empty())) {
      entries.push_back({.key = is_file ? *segment : *segment + "/", .file_name = entry->d_name});
    }
  }
  std::ranges::sort(entries, {}, &Entry::key);
  return entries;
}

Status Bucket::MoveIn(const std::string& from, const std::string& path) const {
  for (int tries = 1;; ++tries) {
    ASSIGN_OR_RETURN(const Fd folder, MakeFolder(FolderOf(path)));
    if (renameat(AT_FDCWD, from.c_str(), folder.Get(), BaseName(path).c_str()) == 0)
      return Sync(folder);
    if (errno == EISDIR) return Clash(path);
    if (errno != ENOENT || tries == kMostTries)
      return SystemError("Cannot write gs://{}/{}", name_, path);
  }
}

StatusOr<Fd> Bucket::MakeFolder(const std::string& path) const {
  for (int tries = 0; tries < kMostTries; ++tries) {
    StatusOr<Node> folder = OpenFolder(path);
    if (folder.ok()) return std::move(folder->fd);
    if (!absl::IsNotFound(folder.status()) || path.empty()) return folder.status();

    ASSIGN_OR_RETURN(const Fd parent, MakeFolder(FolderOf(path)));
    const std::string name = BaseName(path);
    struct stat info{};
    if (mkdirat(parent.Get(), name.c_str(), 0777) == 0) {
      RETURN_IF_ERROR(Sync(parent));
    } else if (errno != EEXIST && errno != ENOENT) {
      return SystemError("Cannot write gs://{}/{}/", name_, path);
    } else if (fstatat(parent.Get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 &&
               !S_ISDIR(info.st_mode)) {
      if (!S_ISLNK(info.st_mode)) return Clash(path);
      return InvalidArgument("gs://{}/{} is a link that leads to no folder of the bucket.", name_,
                             path);
    }
  }
  return Unavailable("The folder gs://{}/{}/ keeps being removed. Try again.", name_, path);
}

Status Bucket::Remove(const std::string& path, bool is_folder) const {
  ASSIGN_OR_RETURN(const Node parent, OpenFolder(FolderOf(path)));
  if (unlinkat(parent.fd.Get(), BaseName(path).c_str(), is_folder ? AT_REMOVEDIR : 0) != 0) {
    return SystemError("Cannot remove gs://{}/{}", name_, path);
  }
  return Sync(parent.fd);
}

Status Bucket::Clash(const std::string& path) const {
  return InvalidArgument(
      "A bucket is a folder here, so it cannot hold both the object gs://{0}/{1} and objects under "
      "gs://{0}/{1}/. Remove one, or choose another name.",
      name_, path);
}

}  // namespace shunter::objects
