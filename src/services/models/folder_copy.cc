#include "services/models/folder_copy.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "services/storage/object_name.h"

namespace shunter::models {
namespace {

constexpr int kMaxCopyTries = 3;
constexpr off_t kPieceSize = off_t{16} << 20U;

std::string Below(const std::string& folder, std::string_view name) {
  if (name.empty()) return folder;
  return folder.empty() ? std::string(name) : JoinPath(folder, name);
}

std::string Above(const std::string& path) { return Contains(path, "/") ? ParentOf(path) : ""; }

// Its name keeps it out of listings.
std::string DraftOf(const std::string& path) {
  return Below(Above(path), Format("{}draft-{}", storage::kReservedPrefix, BaseName(path)));
}

std::string OnDisk(const FolderCopy::Place& place, const std::string& path) {
  return JoinPath(place.bucket.Folder(), path);
}

}  // namespace

StatusOr<bool> FolderCopy::Advance(Nanos length) {
  if (items_.empty()) {
    // The service may have ended between the copy and its record.
    if (to_.bucket.FindFolder(to_.path).ok()) return true;
    RETURN_IF_ERROR(Begin());
  }
  for (const Nanos end = SteadyNanos() + length; next_ < items_.size();) {
    Status step = copy_.IsOpen() ? CopyPiece(items_[next_]) : Create(items_[next_]);
    // A file has gone since the listing, which Finish() will find.
    RETURN_IF_ERROR(UnlessNotFound(step));
    if (!step.ok() && List().value_or(std::vector<Item>()) == items_) return step;
    if (!copy_.IsOpen()) ++next_;
    if (SteadyNanos() >= end) return false;
  }
  return Finish();
}

Status FolderCopy::Remove(const Place& place) {
  RETURN_IF_ERROR(RemoveTree(OnDisk(place, DraftOf(place.path))));
  return RemoveTree(OnDisk(place, place.path));
}

StatusOr<std::vector<FolderCopy::Item>> FolderCopy::List() const {
  std::vector<Item> items;
  RETURN_IF_ERROR(UnlessNotFound(from_.bucket.FindFile(from_.path).ok()
                                     ? AddFile(from_.path, BaseName(from_.path), items)
                                     : AddFolder("", items)));
  return items;
}

Status FolderCopy::AddFile(const std::string& source, const std::string& path,
                           std::vector<Item>& items) const {
  ASSIGN_OR_RETURN(const storage::Bucket::Node file, from_.bucket.FindFile(source));
  items.push_back({.source = source,
                   .path = path,
                   .inode = from_.bucket.HasLastingInodes() ? file.info.st_ino : 0,
                   .size = file.info.st_size,
                   .modified = NanosOf(file.info.st_mtim)});
  return OkStatus();
}

// Its target is read as a job would read it, and must be a part of what is copied.
Status FolderCopy::AddLink(const std::string& source, const std::string& path,
                           std::vector<Item>& items) const {
  ASSIGN_OR_RETURN(const storage::Bucket::Node folder, from_.bucket.FindFolder(Above(source)));
  std::array<char, PATH_MAX> buffer{};
  const ssize_t length =
      readlinkat(folder.fd.Get(), BaseName(source).c_str(), buffer.data(), buffer.size());
  if (length < 0) return SystemError("Cannot read the link {}", SourceUri(source));
  const std::filesystem::path text = std::string(buffer.data(), length);
  const std::filesystem::path root = Below("/gcs/" + from_.bucket.Name(), from_.path);
  const std::filesystem::path here = (root / path).parent_path();
  const std::filesystem::path target = (here / text).lexically_normal();
  if (!(target / "").string().starts_with((root / "").string())) {
    return FailedPrecondition(
        "{} is a link to {}, which is outside the model's folder. Put a copy in its place.",
        SourceUri(source), Quoted(text.string()));
  }
  items.push_back({.source = source, .path = path, .link = target.lexically_relative(here)});
  return OkStatus();
}

Status FolderCopy::AddFolder(const std::string& path, std::vector<Item>& items) const {
  using storage::Obstacle;
  ASSIGN_OR_RETURN(const auto entries, from_.bucket.Entries(Below(from_.path, path)));
  for (const storage::Bucket::Entry& entry : entries) {
    const std::string inner = Below(path, entry.file_name);
    const std::string source = Below(from_.path, inner);
    if (entry.obstacle == Obstacle::kSpecialFile) continue;
    if (entry.obstacle == Obstacle::kLink) {
      RETURN_IF_ERROR(UnlessNotFound(AddLink(source, inner, items)));
    } else if (from_.bucket.FindFolder(source).ok()) {
      items.push_back({.source = source, .path = inner, .is_folder = true});
      RETURN_IF_ERROR(UnlessNotFound(AddFolder(inner, items)));
    } else {
      RETURN_IF_ERROR(UnlessNotFound(AddFile(source, inner, items)));
    }
  }
  return OkStatus();
}

Status FolderCopy::Begin() {
  RETURN_IF_ERROR(RemoveTree(OnDisk(to_, DraftOf(to_.path))));
  ASSIGN_OR_RETURN(items_, List());
  next_ = 0;
  if (std::ranges::any_of(items_, [](const Item& it) { return !it.is_folder && it.link.empty(); }))
    return OkStatus();
  return FailedPrecondition("{} holds no file. Give the folder in which the model was saved.",
                            SourceUri(from_.path));
}

// Leaves `copy_` open if there is content to copy.
Status FolderCopy::Create(const Item& item) {
  const std::string path = Below(DraftOf(to_.path), item.path);
  ASSIGN_OR_RETURN(const Fd folder, to_.bucket.MakeFolder(item.is_folder ? path : Above(path)));
  const std::string name = BaseName(path);
  if (item.is_folder) return OkStatus();
  if (!item.link.empty()) {
    if (symlinkat(item.link.c_str(), folder.Get(), name.c_str()) == 0) return OkStatus();
    return SystemError("Cannot copy the link {}", SourceUri(item.source));
  }
  ASSIGN_OR_RETURN(storage::Bucket::Node file, from_.bucket.OpenFile(item.source));
  if (way_ == Way::kShare && linkat(AT_FDCWD, Format("/proc/self/fd/{}", file.fd.Get()).c_str(),
                                    folder.Get(), name.c_str(), AT_SYMLINK_FOLLOW) == 0)
    return OkStatus();
  const mode_t mode = (way_ == Way::kExport ? 0666U : 0444U) | (file.info.st_mode & 0111U);
  Fd copy(openat(folder.Get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!copy.IsOpen()) return SystemError("Cannot copy {}", SourceUri(item.source));
  if (ioctl(copy.Get(), FICLONE, file.fd.Get()) == 0) return OkStatus();
  source_ = std::move(file.fd);
  copy_ = std::move(copy);
  copied_ = 0;
  return OkStatus();
}

Status FolderCopy::CopyPiece(const Item& item) {
  const ssize_t sent = TEMP_FAILURE_RETRY(
      sendfile(copy_.Get(), source_.Get(), &copied_, std::min(kPieceSize, item.size - copied_)));
  // A large file goes to the disk as it is copied, so that the store's commits need not wait for
  // it.
  if (sent < 0 || (item.size > kPieceSize && fdatasync(copy_.Get()) != 0))
    return SystemError("Cannot copy {}", SourceUri(item.source));
  if (sent == 0 || copied_ == item.size) copy_.Close();
  return OkStatus();
}

StatusOr<bool> FolderCopy::Finish() {
  ASSIGN_OR_RETURN(const std::vector<Item> now, List());
  if (now != items_) {
    items_.clear();
    if (++tries_ < kMaxCopyTries) return false;
    return Aborted("The files in {} keep changing. Try again once the model has been saved.",
                   SourceUri(from_.path));
  }
  const std::string draft = DraftOf(to_.path);
  RETURN_IF_ERROR(SyncTree(OnDisk(to_, draft)));
  ASSIGN_OR_RETURN(const Fd parent, to_.bucket.MakeFolder(Above(to_.path)));
  if (renameat(parent.Get(), BaseName(draft).c_str(), parent.Get(), BaseName(to_.path).c_str()) !=
      0)
    return SystemError("Cannot make gs://{}/{}", to_.bucket.Name(), to_.path);
  RETURN_IF_ERROR(SyncFolder(OnDisk(to_, Above(to_.path))));
  return true;
}

std::string FolderCopy::SourceUri(const std::string& path) const {
  return "gs://" + Below(from_.bucket.Name(), path);
}

}  // namespace shunter::models
