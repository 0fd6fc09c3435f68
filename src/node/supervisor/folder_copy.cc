#include "node/supervisor/folder_copy.h"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <set>

#include "base/crypto.h"
#include "base/file.h"
#include "base/short_path.h"

namespace shunter::supervisor {
namespace {

namespace fs = std::filesystem;

// The storage API hides files of the first name, and for that reason refuses to make them. So a
// mount, which may lead to that API, gets the second.
constexpr std::string_view kPartialName = ".shunter-partial";
constexpr std::string_view kPartialNameOnMount = ".shunter_partial";
constexpr int kFuseMagic = 0x65735546;
// A file that has not changed for this long is taken to be whole.
constexpr Nanos kTimeToSettle = 2 * kSecond;

std::string JoinRelative(const std::string& folder, const std::string& name) {
  return folder.empty() || name.empty() ? folder + name : Format("{}/{}", folder, name);
}

std::string FolderOf(const std::string& relative) {
  return Contains(relative, "/") ? ParentOf(relative) : "";
}

class Copier {
 public:
  Copier(const CopyOptions* options, FileStamps* copied) : options_(options), copied_(copied) {}

  Status Run() {
    if (!IsFolder(options_->from)) return OkStatus();
    for (Strings pending = {""}; !pending.empty();) {
      const std::string folder = std::move(pending.back());
      pending.pop_back();
      CopyEntriesOf(folder, pending);
    }
    if (made_.empty()) return status_;
    for (const std::string& folder : empty_folders_) Note(folder, MakeFolder(folder));
    return status_;
  }

 private:
  void CopyEntriesOf(const std::string& folder, Strings& pending) {
    const ShortPath path(JoinRelative(options_->from, folder) + "/");
    if (!options_->live && access(path.Get(), R_OK | X_OK) != 0) chmod(path.Get(), S_IRWXU);
    const StatusOr<Strings> names = ListFolder(path.Path());
    if (!names.ok()) return Note(folder, names.status());
    if (names->empty()) empty_folders_.push_back(folder);
    for (const std::string& name : *names) {
      const std::string relative = JoinRelative(folder, name);
      const std::string source = JoinPath(path.Path(), name);
      struct stat info{};
      if (lstat(source.c_str(), &info) != 0) {
        Note(relative, SystemError("Cannot examine it"));
      } else if (name.starts_with(kPartialName) || name.starts_with(kPartialNameOnMount) ||
                 !options_->wanted(relative, info)) {
        continue;
      } else if (S_ISDIR(info.st_mode)) {
        pending.push_back(relative);
      } else if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)) {
        Note(relative, CopyEntry(relative, source, info));
      }
    }
  }

  Status CopyEntry(const std::string& relative, const std::string& source,
                   const struct stat& info) {
    RETURN_IF_ERROR(MakeFolder(FolderOf(relative)));
    const ShortPath target(JoinRelative(options_->to, relative));
    struct stat old{};
    const bool exists = lstat(target.Get(), &old) == 0;
    if (exists && IsUpToDate(relative, info, old)) {
      (*copied_)[relative] = FileStamp::Of(info);
      return OkStatus();
    }
    if (exists && !options_->replaceable(relative, old)) return OkStatus();

    const std::string partial = Format("{}/{}", ParentOf(target.Path()), partial_name_);
    StatusOr<bool> made = MakeCopy(source, partial, info, exists ? old.st_size : -1);
    if (made.value_or(false)) {
      if (S_ISDIR(old.st_mode)) RemoveTree(JoinRelative(options_->to, relative)).IgnoreError();
      if (rename(partial.c_str(), target.Get()) != 0) made = SystemError("Cannot name its copy");
    }
    unlink(partial.c_str());
    if (made.value_or(false)) (*copied_)[relative] = FileStamp::Of(info);
    return made.status();
  }

  // Some mounted buckets do not store times, so what was copied is remembered too.
  bool IsUpToDate(const std::string& relative, const struct stat& info,
                  const struct stat& old) const {
    if (old.st_ino == info.st_ino && old.st_dev == info.st_dev) return true;
    const auto known = copied_->find(relative);
    if (known == copied_->end()) return FileStamp::Of(old) == FileStamp::Of(info);
    return known->second == FileStamp::Of(info) &&
           (S_ISLNK(old.st_mode) || old.st_size == info.st_size);
  }

  // False if the file is being rewritten, so that the copy which is there already is the better.
  StatusOr<bool> MakeCopy(const std::string& source, const std::string& partial,
                          const struct stat& info, int64_t size_of_old_copy) const {
    std::error_code error;
    if (S_ISLNK(info.st_mode)) {
      fs::copy_symlink(source, partial, error);
    } else if (options_->link && link(source.c_str(), partial.c_str()) == 0) {
      return true;
    } else if (options_->live) {
      return CopyLiveFile(source, partial, info, size_of_old_copy);
    } else {
      // A link that has taken its place since must not be followed.
      ASSIGN_OR_RETURN(const Fd file, Open(source, O_PATH | O_NOFOLLOW));
      const std::string held = PathThrough(file);
      if (access(held.c_str(), R_OK) != 0) chmod(held.c_str(), info.st_mode | S_IRUSR);
      fs::copy_file(held, partial, error);
    }
    return FinishCopy(partial, info, error);
  }

  static StatusOr<bool> CopyLiveFile(const std::string& source, const std::string& partial,
                                     const struct stat& info, int64_t size_of_old_copy) {
    const bool grows = info.st_size > size_of_old_copy;
    if (!grows && NowNanos() - NanosOf(info.st_mtim) < kTimeToSettle) return false;
    ASSIGN_OR_RETURN(const Fd file, Open(source, O_RDONLY));
    // Until its pages are clean, a write to a mapped file does not change the file's time.
    fdatasync(file.Get());
    std::error_code error;
    fs::copy_file(PathThrough(file), partial, error);
    struct stat after{};
    fstat(file.Get(), &after);
    if (FileStamp::Of(after) != FileStamp::Of(info) && after.st_size <= size_of_old_copy)
      return false;
    return FinishCopy(partial, info, error);
  }

  static StatusOr<bool> FinishCopy(const std::string& partial, const struct stat& info,
                                   const std::error_code& error) {
    if (error) return ErrorFromErrno(error.value(), "Cannot copy it");
    const std::array times = {info.st_atim, info.st_mtim};
    utimensat(AT_FDCWD, partial.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
    return true;
  }

  // A link that is in the way is replaced and not followed, since it could lead anywhere.
  Status MakeFolder(const std::string& relative) {
    if (made_.contains(relative)) return OkStatus();
    if (relative.empty()) {
      RETURN_IF_ERROR(MakeFolders(options_->to, ACCESSPERMS));
      struct statfs target{};
      const bool on_mount =
          statfs(options_->to.c_str(), &target) == 0 && target.f_type == kFuseMagic;
      partial_name_ = Format("{}-{}", on_mount ? kPartialNameOnMount : kPartialName, RandomHex(6));
    } else {
      RETURN_IF_ERROR(MakeFolder(FolderOf(relative)));
      const ShortPath path(JoinRelative(options_->to, relative));
      struct stat old{};
      if (lstat(path.Get(), &old) == 0 && !S_ISDIR(old.st_mode) &&
          options_->replaceable(relative, old))
        unlink(path.Get());
      RETURN_IF_ERROR(MakeFolders(path.Path(), ACCESSPERMS));
    }
    made_.insert(relative);
    return OkStatus();
  }

  void Note(const std::string& relative, const Status& status) {
    if (status.ok()) return;
    const bool vanished = options_->live && absl::IsNotFound(status);
    status_.Update(Status(vanished ? StatusCode::kAborted : status.code(),
                          Format("{}: {}", Quoted(relative), MessageOf(status))));
  }

  const CopyOptions* options_;
  FileStamps* copied_;
  // Several replicas may copy into one folder at once.
  std::string partial_name_;
  std::set<std::string> made_;
  Strings empty_folders_;
  Status status_;
};

}  // namespace

FileStamp FileStamp::Of(const struct stat& info) {
  return {.size = info.st_size, .modified = NanosOf(info.st_mtim)};
}

Status CopyFolder(const CopyOptions& options, FileStamps& copied) {
  return Copier(&options, &copied).Run();
}

Status CopyFolder(const CopyOptions& options) {
  FileStamps copied;
  return CopyFolder(options, copied);
}

}  // namespace shunter::supervisor
