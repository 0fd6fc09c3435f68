#include "server/tree_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>
#include <memory>

#include "server/file_copy.h"
#include "server/open_folder.h"

// A tree is too large to list in an instant, but the part that jobs are changing is small. So the
// quiet part is copied first. The active folders are then listed again and again, with their active
// files held open, until two listings agree: that is the moment of the copy. If the quiet part is
// still unchanged after that, the open files are copied, even those that were deleted meanwhile.
namespace shunter::server {
namespace {

// File times are coarse, so a change this soon after another might not show in them.
constexpr Nanos kTimeResolution = 50 * kMillisecond;
// Only a file that was written this lately is checked for a writer.
constexpr Nanos kLately = kMinute;
constexpr Nanos kWaitForClose = kSecond;
// A job may always have some small file open, so those are waited for only this long in all.
constexpr Nanos kWaitForSmallFiles = 5 * kSecond;
constexpr Nanos kPatience = 20 * kSecond;
constexpr int kMaxPasses = 20;
constexpr int64_t kSmallFile = 4096;
// After this many listings, a folder to which files are only being added counts as settled.
constexpr int kStrictListings = 100;

struct Node {
  ino_t listed_as = 0;
  struct stat info{};
  // It is being changed, or something below it is.
  bool active = false;
  bool copied = false;
  // Holds an active file, so that it can be copied after it was replaced or deleted.
  Fd held;
  // A small active file is read with each listing, since it may name the latest checkpoint.
  std::optional<std::string> content;
  // Since when it has been seen small and open for writing.
  Nanos open_since = kNever;
  std::string link_target;
  std::map<std::string, std::unique_ptr<Node>> children;
};

bool IsFolder(const Node& node) { return S_ISDIR(node.info.st_mode); }

bool IsBeingChanged(const OpenFolder& parent, const std::string& name, const struct stat& info) {
  const Nanos age = NowNanos() - NanosOf(info.st_ctim);
  if (std::abs(age) < kTimeResolution) return true;
  if (!S_ISREG(info.st_mode) || age > kLately) return false;
  const StatusOr<Fd> file = parent.OpenFile(name, O_RDONLY);
  return file.ok() && MayBeOpenForWriting(*file);
}

StatusOr<std::unique_ptr<Node>> ReadNode(const OpenFolder& parent, const std::string& name) {
  auto node = std::make_unique<Node>();
  ASSIGN_OR_RETURN(node->info, parent.Examine(name));
  if (!S_ISLNK(node->info.st_mode)) return node;
  node->link_target.resize(PATH_MAX);
  const ssize_t size =
      readlinkat(parent.Descriptor(), name.c_str(), node->link_target.data(), PATH_MAX);
  if (size < 0) return SystemError("Cannot read the link {}", parent.PathOf(name));
  node->link_target.resize(size);
  return node;
}

void AddSize(const Node& node, TreeSize& size) {
  if (S_ISREG(node.info.st_mode)) {
    ++size.files;
    size.bytes += node.info.st_size;
  }
  for (const auto& [name, child] : node.children) AddSize(*child, size);
}

class TreeCopier {
 public:
  TreeCopier(std::string from, bool finds_active)
      : from_(std::move(from)), finds_active_(finds_active) {}

  Status Scan() {
    ASSIGN_OR_RETURN(source_, OpenFolder::At(from_));
    return ScanFolder(source_, root_);
  }

  Status CopyQuietPart(const std::string& to) {
    RETURN_IF_ERROR(MakeFolders(to));
    ASSIGN_OR_RETURN(target_, OpenFolder::At(to));
    return CopyQuiet(source_, target_, root_);
  }

  Status CopyActivePart() {
    for (int pass = 0; pass < kMaxPasses; ++pass) {
      RETURN_IF_ERROR(Settle());
      RETURN_IF_ERROR(CopyQuiet(source_, target_, root_));
      last_changed_.clear();
      RETURN_IF_ERROR(CheckQuiet(source_, root_));
      if (!last_changed_.empty()) continue;
      wait_for_close_ = NowNanos() + kWaitForClose;
      return CopyActive(target_, from_, root_);
    }
    return ChangesTooFast();
  }

  TreeSize Size() const {
    TreeSize size;
    AddSize(root_, size);
    return size;
  }

 private:
  Status ScanFolder(const OpenFolder& folder, Node& node) {
    ASSIGN_OR_RETURN(const auto listing, folder.List());
    for (const auto& [name, inode] : listing) {
      StatusOr<std::unique_ptr<Node>> read = ReadNode(folder, name);
      RETURN_IF_ERROR(UnlessNotFound(read.status()));
      if (!read.ok()) continue;
      Node& child = *(node.children[name] = *std::move(read));
      child.listed_as = inode;
      child.active = finds_active_ && IsBeingChanged(folder, name, child.info);
      if (IsFolder(child)) {
        const StatusOr<OpenFolder> inner = folder.Enter(name);
        RETURN_IF_ERROR(UnlessNotFound(inner.ok() ? ScanFolder(*inner, child) : inner.status()));
      }
      node.active = node.active || child.active;
    }
    return OkStatus();
  }

  Status CopyQuiet(const OpenFolder& from, const OpenFolder& to, Node& node) {
    for (auto& [name, child] : node.children) {
      if (!IsFolder(*child) && (child->active || child->copied)) continue;
      RETURN_IF_ERROR(UnlessNotFound(CopyQuietChild(from, to, name, *child)));
    }
    return OkStatus();
  }

  Status CopyQuietChild(const OpenFolder& from, const OpenFolder& to, const std::string& name,
                        Node& child) {
    if (S_ISREG(child.info.st_mode)) {
      ASSIGN_OR_RETURN(const Fd file, from.OpenFile(name, O_RDONLY));
      ASSIGN_OR_RETURN(const Fd copy, CreateFile(to, name, child));
      RETURN_IF_ERROR(CopyContent(file, copy, from.PathOf(name)).status());
      child.copied = true;
      return OkStatus();
    }
    RETURN_IF_ERROR(CreateOther(to, name, child));
    if (!IsFolder(child)) return OkStatus();
    ASSIGN_OR_RETURN(const OpenFolder inner_from, from.Enter(name));
    ASSIGN_OR_RETURN(const OpenFolder inner_to, to.Enter(name));
    return CopyQuiet(inner_from, inner_to, child);
  }

  // Lists the active folders until they stand still from one listing to the next.
  Status Settle() {
    const Nanos start = NowNanos();
    for (int listings = 1;; ++listings) {
      added_ = removed_ = awaits_writer_ = false;
      RETURN_IF_ERROR(Relist(source_, root_));
      const bool lenient = listings > kStrictListings;
      if (awaits_writer_ && NowNanos() < start + kWaitForSmallFiles) {
        SleepFor(kMillisecond);
        continue;
      }
      if (lenient && added_ && !removed_) RETURN_IF_ERROR(ListWhatSmallFilesName());
      if (listings > 1 && !removed_ && (!added_ || lenient)) return OkStatus();
      if (lenient && NowNanos() > start + kPatience) return ChangesTooFast();
    }
  }

  // A small file may name a checkpoint that was made after its folder was listed.
  Status ListWhatSmallFilesName() {
    reads_small_files_ = false;
    Status status = Relist(source_, root_);
    reads_small_files_ = true;
    return status;
  }

  Status Relist(const OpenFolder& folder, Node& node) {
    ASSIGN_OR_RETURN(const auto listing, folder.List());
    const auto is_gone = [&](const auto& child) {
      const auto listed = listing.find(child.first);
      return listed == listing.end() || listed->second != child.second->listed_as;
    };
    if (std::erase_if(node.children, is_gone) > 0) NoteRemoval(folder);
    for (const auto& [name, inode] : listing) {
      const Status status = RelistChild(folder, name, inode, node.children[name]);
      RETURN_IF_ERROR(UnlessNotFound(status));
      if (status.ok()) continue;
      node.children.erase(name);
      NoteRemoval(folder);
    }
    return OkStatus();
  }

  Status RelistChild(const OpenFolder& folder, const std::string& name, ino_t inode,
                     std::unique_ptr<Node>& child) {
    if (!child) {
      ASSIGN_OR_RETURN(child, ReadNode(folder, name));
      child->listed_as = inode;
      child->active = added_ = true;
    }
    if (!child->active) return OkStatus();
    if (IsFolder(*child)) {
      ASSIGN_OR_RETURN(const OpenFolder inner, folder.Enter(name));
      return Relist(inner, *child);
    }
    if (S_ISREG(child->info.st_mode)) return Hold(folder, name, *child);
    // Nothing holds a link, so a new one may have been given the same inode.
    ASSIGN_OR_RETURN(const auto now, ReadNode(folder, name));
    const bool same =
        now->info.st_mode == child->info.st_mode && now->link_target == child->link_target;
    return same ? OkStatus() : NotFound("{} was replaced.", folder.PathOf(name));
  }

  Status Hold(const OpenFolder& folder, const std::string& name, Node& file) {
    if (!file.held.IsOpen()) {
      ASSIGN_OR_RETURN(file.held, folder.OpenFile(name, O_RDONLY));
      added_ = true;
    }
    struct stat now{};
    if (fstat(file.held.Get(), &now) != 0 || !S_ISREG(now.st_mode))
      return NotFound("{} was replaced.", folder.PathOf(name));
    if (file.held.Get() < most_held_) return ReadIfSmall(now, file);
    // With no descriptor to spare, it is copied and checked like a quiet file.
    file = {.listed_as = file.listed_as, .info = now};
    return OkStatus();
  }

  Status ReadIfSmall(const struct stat& now, Node& file) {
    if (!reads_small_files_) return OkStatus();
    if (now.st_size > kSmallFile) file.content.reset();
    const bool known = file.content && IsSameVersion(now, file.info) &&
                       NowNanos() - NanosOf(now.st_ctim) > kTimeResolution;
    if (now.st_size > kSmallFile || known) return OkStatus();
    if (MayBeOpenForWriting(file.held)) return AwaitWriter(file);
    ASSIGN_OR_RETURN(std::string content, ReadAt(file.held.Get(), 0, kSmallFile + 1));
    if (std::ssize(content) != now.st_size || MayBeOpenForWriting(file.held))
      return AwaitWriter(file);
    added_ = added_ || file.content != content;
    file.content = std::move(content);
    file.info = now;
    file.open_since = kNever;
    return OkStatus();
  }

  // What was read earlier may name a checkpoint that is gone by now. A file that stays open is
  // taken for a log.
  Status AwaitWriter(Node& file) {
    file.content.reset();
    file.open_since = std::min(file.open_since, NowNanos());
    awaits_writer_ = awaits_writer_ || NowNanos() < file.open_since + kWaitForClose;
    return OkStatus();
  }

  void NoteRemoval(const OpenFolder& folder) {
    removed_ = true;
    last_changed_ = folder.Path();
  }

  // Makes whatever has changed since it was copied active, and notes it in `last_changed_`.
  Status CheckQuiet(const OpenFolder& folder, Node& node) {
    for (auto& [name, child] : node.children) {
      const bool was_active = child->active;
      if (!was_active) {
        const StatusOr<struct stat> now = folder.Examine(name);
        RETURN_IF_ERROR(UnlessNotFound(now.status()));
        child->active = !now.ok() || !child->copied || !IsSameVersion(*now, child->info);
        if (child->active && !IsFolder(*child)) child->copied = false;
      }
      if (IsFolder(*child) && HasQuietPart(*child))
        RETURN_IF_ERROR(CheckQuietIn(folder, name, *child));
      if (child->active && !was_active) last_changed_ = folder.PathOf(name);
      node.active = node.active || child->active;
    }
    return OkStatus();
  }

  Status CheckQuietIn(const OpenFolder& parent, const std::string& name, Node& node) {
    const StatusOr<OpenFolder> folder = parent.Enter(name);
    if (folder.ok()) return CheckQuiet(*folder, node);
    // The quiet files in it are gone, and cannot be checked.
    node.listed_as = 0;
    last_changed_ = parent.PathOf(name);
    return UnlessNotFound(folder.status());
  }

  static bool HasQuietPart(const Node& folder) {
    return std::ranges::any_of(folder.children, [](const auto& child) {
      return !child.second->active || HasQuietPart(*child.second);
    });
  }

  Status CopyActive(const OpenFolder& to, const std::string& from, Node& node) {
    ASSIGN_OR_RETURN(const auto there, to.List());
    for (const auto& [name, inode] : there) {
      if (!node.children.contains(name)) RETURN_IF_ERROR(to.Remove(name));
    }
    for (auto& [name, child] : node.children) {
      if (child->active)
        RETURN_IF_ERROR(CopyActiveChild(to, name, Format("{}/{}", from, name), *child));
    }
    return OkStatus();
  }

  Status CopyActiveChild(const OpenFolder& to, const std::string& name, const std::string& path,
                         Node& child) {
    if (S_ISREG(child.info.st_mode)) return CopyHeld(to, name, path, child);
    RETURN_IF_ERROR(CreateOther(to, name, child));
    if (!IsFolder(child)) return OkStatus();
    ASSIGN_OR_RETURN(const OpenFolder inner, to.Enter(name));
    return CopyActive(inner, path, child);
  }

  Status CopyHeld(const OpenFolder& to, const std::string& name, const std::string& path,
                  Node& node) const {
    ASSIGN_OR_RETURN(const Fd copy, CreateFile(to, name, node));
    if (node.content) {
      RETURN_IF_ERROR(WriteAll(copy.Get(), *node.content));
      return CopyTimes(node.info, copy, path);
    }
    const WriterWait wait{.for_close = wait_for_close_, .give_up = NowNanos() + kPatience};
    ASSIGN_OR_RETURN(node.info.st_size,
                     CopyOneVersion(node.held, copy, path, node.info.st_size, wait));
    return OkStatus();
  }

  // This and the next replace what an earlier pass has copied under that name.
  static StatusOr<Fd> CreateFile(const OpenFolder& to, const std::string& name, const Node& node) {
    RETURN_IF_ERROR(to.Remove(name));
    return to.OpenFile(name, O_RDWR | O_CREAT | O_EXCL, node.info.st_mode & ACCESSPERMS);
  }

  static Status CreateOther(const OpenFolder& to, const std::string& name, Node& node) {
    if (node.copied) return OkStatus();
    RETURN_IF_ERROR(to.Remove(name));
    const mode_t mode = node.info.st_mode;
    int result = 0;
    if (S_ISDIR(mode))
      result = mkdirat(to.Descriptor(), name.c_str(), (mode & ACCESSPERMS) | S_IRWXU);
    if (S_ISLNK(mode)) result = symlinkat(node.link_target.c_str(), to.Descriptor(), name.c_str());
    if (result != 0) return SystemError("Cannot make {}", to.PathOf(name));
    // An overlay marks a deleted file with this device. Not every disk can hold one.
    if (S_ISCHR(mode) && node.info.st_rdev == 0) mknodat(to.Descriptor(), name.c_str(), mode, 0);
    node.copied = true;
    return OkStatus();
  }

  Status ChangesTooFast() const {
    return Aborted(
        "The files at {} are replaced too fast to be copied as of one moment. Try again, or when "
        "the job that writes them has ended.",
        last_changed_);
  }

  std::string from_;
  bool finds_active_;
  OpenFolder source_;
  OpenFolder target_;
  Node root_;
  // What the current listing of the active folders has found.
  bool added_ = false;
  bool removed_ = false;
  bool awaits_writer_ = false;
  bool reads_small_files_ = true;
  std::string last_changed_;
  Nanos wait_for_close_ = 0;
  // The other half of the descriptors is left for the folders of a deep tree.
  int64_t most_held_ = sysconf(_SC_OPEN_MAX) / 2;
};

}  // namespace

StatusOr<TreeSize> CopyTreeAtOneMoment(const std::string& from, const std::string& to) {
  TreeCopier copier(from, /*finds_active=*/true);
  RETURN_IF_ERROR(copier.Scan());
  RETURN_IF_ERROR(copier.CopyQuietPart(to));
  RETURN_IF_ERROR(copier.CopyActivePart());
  return copier.Size();
}

StatusOr<TreeSize> CopyTreeInOnePass(const std::string& from, const std::string& to) {
  TreeCopier copier(from, /*finds_active=*/false);
  RETURN_IF_ERROR(copier.Scan());
  RETURN_IF_ERROR(copier.CopyQuietPart(to));
  return copier.Size();
}

StatusOr<TreeSize> MeasureTree(const std::string& folder) {
  TreeCopier copier(folder, /*finds_active=*/false);
  RETURN_IF_ERROR(copier.Scan());
  return copier.Size();
}

}  // namespace shunter::server
