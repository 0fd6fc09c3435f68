#include "services/storage/bucket.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "services/storage/guarded_rename.h"
#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

// Another request may remove an empty folder just as we put something into it.
constexpr int kMaxTries = 20;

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
  bucket.system_ = FileSystemOf(bucket.root_.Get());
  bucket.name_ = std::move(name);
  bucket.folder_ = std::move(folder);
  return bucket;
}

StatusOr<Bucket::Node> Bucket::OpenBeneath(const std::string& path, int flags) const {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  Node node;
  for (int tries = 0; tries < kMaxTries && !node.fd.IsOpen() && (tries == 0 || errno == EAGAIN);
       ++tries) {
    node.fd = Fd(static_cast<int>(
        syscall(SYS_openat2, root_.Get(), path.empty() ? "." : path.c_str(), &how, sizeof how)));
  }
  if (!node.fd.IsOpen() &&
      (errno == EXDEV || errno == ELOOP || errno == ENXIO || errno == ENAMETOOLONG))
    errno = ENOENT;
  if (!node.fd.IsOpen() || fstat(node.fd.Get(), &node.info) != 0) {
    return SystemError("Cannot open gs://{}/{}", name_, path);
  }
  return node;
}

StatusOr<Bucket::Node> Bucket::FindFile(const std::string& path) const {
  ASSIGN_OR_RETURN(Node node, OpenBeneath(path, O_PATH));
  if (!S_ISREG(node.info.st_mode)) return NotFound("gs://{}/{} is not a file.", name_, path);
  return node;
}

StatusOr<Bucket::Node> Bucket::FindFolder(const std::string& path) const {
  return OpenBeneath(path, O_PATH | O_DIRECTORY);
}

StatusOr<Bucket::Node> Bucket::OpenFile(const std::string& path) const {
  // Merely opening a job's named pipe would wake its writer, so the type is checked first.
  RETURN_IF_ERROR(FindFile(path).status());
  // A pipe that has taken its place since must not hold this thread for ever.
  ASSIGN_OR_RETURN(Node node, OpenBeneath(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  if (!S_ISREG(node.info.st_mode)) return NotFound("gs://{}/{} is not a file.", name_, path);
  return node;
}

StatusOr<Bucket::Node> Bucket::OpenFolder(const std::string& path) const {
  return OpenBeneath(path, O_RDONLY | O_DIRECTORY);
}

Obstacle Bucket::ObstacleOf(const std::string& folder, const char* name, unsigned char type) const {
  const std::optional<std::string> segment = SegmentOfEntry(name);
  if (type == DT_DIR) return segment ? Obstacle::kNone : Obstacle::kIllegalName;
  if (type != DT_REG && type != DT_LNK) return Obstacle::kSpecialFile;
  if (type == DT_LNK && !FindFile(Format("{}/{}", folder.empty() ? "." : folder, name)).ok())
    return Obstacle::kLink;
  return segment && !segment->empty() ? Obstacle::kNone : Obstacle::kIllegalName;
}

Status Bucket::ForEachEntry(const std::string& path,
                            const std::function<bool(Entry)>& visit) const {
  ASSIGN_OR_RETURN(Node folder, OpenFolder(path));
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(folder.fd.Get()), closedir);
  if (!stream) return SystemError("Cannot list gs://{}/{}", name_, path);
  const int fd = folder.fd.Release();
  while (true) {
    errno = 0;
    const dirent* found = readdir(stream.get());
    if (found == nullptr)
      return errno == 0 ? OkStatus() : SystemError("Cannot list gs://{}/{}", name_, path);
    const std::string name = found->d_name;
    if (name == "." || name == ".." || IsReserved(name)) continue;
    const unsigned char type = TypeOf(fd, *found);
    Entry entry{.key = name, .file_name = name, .obstacle = ObstacleOf(path, found->d_name, type)};
    if (type == DT_DIR && entry.obstacle == Obstacle::kNone)
      entry.key = SegmentOfEntry(name).value_or("") + "/";
    if (!visit(std::move(entry))) return OkStatus();
  }
}

StatusOr<std::vector<Bucket::Entry>> Bucket::Entries(const std::string& path) const {
  std::vector<Entry> entries;
  RETURN_IF_ERROR(ForEachEntry(path, [&](Entry entry) {
    entries.push_back(std::move(entry));
    return true;
  }));
  std::ranges::sort(entries, {}, &Entry::key);
  return entries;
}

Bucket::Occupant Bucket::OccupantOf(const std::string& path) const {
  const StatusOr<Node> node = OpenBeneath(path, O_PATH | O_NOFOLLOW);
  return node.ok() ? Occupant{.info = node->info} : Occupant{};
}

Status Bucket::MoveIn(const std::string& from, const std::string& path,
                      const std::optional<Occupant>& expected) const {
  const std::string name = BaseName(path);
  for (int tries = 1;; ++tries) {
    ASSIGN_OR_RETURN(const Fd folder, MakeFolder(FolderOf(path)));
    const GuardedName target{.folder = folder.Get(), .name = name, .system = system_};
    const int result = expected ? RenameIfUnchanged(from, target, expected->info)
                                : renameat(AT_FDCWD, from.c_str(), folder.Get(), name.c_str());
    if (result == 0) return Sync(folder);
    if (errno == EEXIST && expected)
      return FindFolder(path).ok() ? Clash(path) : ChangedMeanwhile(path);
    if (errno == EISDIR) return Clash(path);
    if (errno != ENOENT || tries == kMaxTries)
      return SystemError("Cannot write gs://{}/{}", name_, path);
  }
}

StatusOr<Fd> Bucket::MakeFolder(const std::string& path) const {
  for (int tries = 0; tries < kMaxTries; ++tries) {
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

Status Bucket::RemoveFile(const std::string& path, const std::optional<Occupant>& expected) const {
  ASSIGN_OR_RETURN(const Node parent, OpenFolder(FolderOf(path)));
  if (expected && !expected->info) return ChangedMeanwhile(path);
  const GuardedName target{.folder = parent.fd.Get(), .name = BaseName(path), .system = system_};
  const int result = expected ? UnlinkIfUnchanged(target, *expected->info)
                              : unlinkat(target.folder, target.name.c_str(), 0);
  if (result == 0) return Sync(parent.fd);
  return errno == EEXIST ? ChangedMeanwhile(path)
                         : SystemError("Cannot remove gs://{}/{}", name_, path);
}

Status Bucket::RemoveEmptyFolder(const std::string& path) const {
  ASSIGN_OR_RETURN(const Node parent, OpenFolder(FolderOf(path)));
  if (unlinkat(parent.fd.Get(), BaseName(path).c_str(), AT_REMOVEDIR) != 0)
    return SystemError("Cannot remove gs://{}/{}", name_, path);
  return Sync(parent.fd);
}

Status Bucket::ChangedMeanwhile(const std::string& path) const {
  return FailedPrecondition(
      "At least one of the pre-conditions you specified did not hold: /gcs/{}/{} has just been "
      "written, or is something other than an object.",
      name_, path);
}

Status Bucket::Clash(const std::string& path) const {
  return InvalidArgument(
      "A bucket is a folder here, so it cannot hold both the object gs://{0}/{1} and objects under "
      "gs://{0}/{1}/. Remove one, or choose another name.",
      name_, path);
}

}  // namespace shunter::storage
