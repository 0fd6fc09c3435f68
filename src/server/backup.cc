#include "server/backup.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/crypto.h"
#include "base/file.h"
#include "store/database_file.h"

namespace shunter::server {
namespace {

namespace fs = std::filesystem;

bool IsWithin(const std::string& path, const std::string& folder) {
  std::error_code error;
  return (fs::weakly_canonical(path, error) / "")
      .string()
      .starts_with((fs::weakly_canonical(folder, error) / "").string());
}

Status CheckDestination(const StateFolder& state, const std::string& destination) {
  if (!Exists(state.Database()))
    return FailedPrecondition("{} is not a state folder: it has no shunter.db.", state.Path());
  for (const std::string& own : {state.Path(), state.Shared()}) {
    if (IsWithin(destination, own))
      return InvalidArgument("{} is inside {}. Name a folder elsewhere.", destination, own);
  }
  if (!IsFolder(state.Shared()))
    return FailedPrecondition("The shared folder {} is not there. Is it mounted?", state.Shared());
  const StatusOr<Strings> there = ListFolder(destination);
  if (Exists(destination) && (!there.ok() || !there->empty()))
    return InvalidArgument("{} is already there. Name a new folder, or an empty one.", destination);
  return OkStatus();
}

// As long as it was at the start, since a log may grow for ever.
Status CopyFile(const Fd& from, const struct stat& info, const std::string& to) {
  ASSIGN_OR_RETURN(const Fd copy,
                   Open(to, O_WRONLY | O_CREAT | O_EXCL, info.st_mode & ACCESSPERMS));
  for (off_t done = 0; done < info.st_size;) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(sendfile(copy.Get(), from.Get(), &done, info.st_size - done));
    if (sent < 0) return SystemError("Cannot write {}", to);
    if (sent == 0) break;
  }
  // By this time the store recognises an object, and so keeps its metadata.
  if (futimens(copy.Get(), std::array{info.st_atim, info.st_mtim}.data()) != 0)
    return SystemError("Cannot set the time of {}", to);
  return OkStatus();
}

// Passes over what a running job removes meanwhile, and over sockets and pipes.
Status CopyTree(const std::string& from, const std::string& to, bool dry_run,
                BackupReport& report) {
  struct stat info{};
  if (lstat(from.c_str(), &info) != 0)
    return errno == ENOENT ? OkStatus() : SystemError("Cannot examine {}", from);
  Status status;
  if (S_ISDIR(info.st_mode)) {
    if (!dry_run) RETURN_IF_ERROR(MakeFolders(to, (info.st_mode & ACCESSPERMS) | S_IRWXU));
    const StatusOr<Strings> names = ListFolder(from);
    for (const std::string& name : names.value_or(Strings()))
      RETURN_IF_ERROR(
          CopyTree(Format("{}/{}", from, name), Format("{}/{}", to, name), dry_run, report));
    status = names.status();
  } else if (S_ISLNK(info.st_mode) && !dry_run) {
    std::error_code error;
    fs::copy_symlink(from, to, error);
    if (error) status = ErrorFromErrno(error.value(), "Cannot copy " + from);
  } else if (S_ISREG(info.st_mode)) {
    // An object may have been replaced since it was examined.
    const StatusOr<Fd> file = Open(from, O_RDONLY | O_NONBLOCK);
    status = file.status();
    if (file.ok() && fstat(file->Get(), &info) == 0) {
      if (!dry_run) RETURN_IF_ERROR(CopyFile(*file, info, to));
      ++report.files;
      report.bytes += info.st_size;
    }
  }
  return absl::IsNotFound(status) ? OkStatus() : status;
}

// The token stays behind: by it a service knows its containers and pods, and a copy that was opened
// beside the original would clear the original's away.
Status CopyParts(const StateFolder& state, const BackupOptions& options, const std::string& to,
                 BackupReport& report) {
  // First, so that every job in it finds its log and its output.
  RETURN_IF_ERROR(options.dry_run
                      ? store::CheckDatabase(state.Database())
                      : store::CopyDatabase(state.Database(), StateFolder(to).Database()));
  std::error_code unknown;
  report.files = 1;
  report.bytes = static_cast<int64_t>(
      fs::file_size(options.dry_run ? state.Database() : StateFolder(to).Database(), unknown));
  Strings parts = {state.Certificates(), state.NamedTokens(), state.Executor(), state.Shells(),
                   state.Logs(),         state.Metrics(),     state.Rescued()};
  if (options.with_buckets) parts.push_back(state.Buckets());
  for (const std::string& part : parts) {
    // A part may have been moved to another disk, and linked.
    const std::string real = fs::weakly_canonical(part, unknown);
    if (IsWithin(to, real))
      return InvalidArgument("{} is inside {}. Name a folder elsewhere.", options.destination,
                             part);
    RETURN_IF_ERROR(CopyTree(real, Format("{}/{}", to, BaseName(part)), options.dry_run, report));
  }
  for (const std::string& name : ListFolder(state.Buckets()).value_or(Strings())) {
    if (options.with_buckets && fs::is_symlink(Format("{}/{}", state.Buckets(), name), unknown))
      report.linked_buckets.push_back(name);
  }
  return OkStatus();
}

}  // namespace

StatusOr<BackupReport> BackUp(const StateFolder& state, const BackupOptions& options) {
  const std::string destination = AbsolutePath(options.destination);
  RETURN_IF_ERROR(CheckDestination(state, destination));
  const std::string draft = Format("{}.partial-{}", destination, RandomHex(4));
  BackupReport report;
  if (options.dry_run) {
    RETURN_IF_ERROR(CopyParts(state, options, draft, report));
    return report;
  }
  RETURN_IF_ERROR(MakeFolders(draft));
  const absl::Cleanup drop_draft = [&] { LogIfError(RemoveTree(draft)); };
  RETURN_IF_ERROR(CopyParts(state, options, draft, report));
  RETURN_IF_ERROR(SyncFileSystemOf(draft));
  if (rename(draft.c_str(), destination.c_str()) != 0)
    return SystemError("Cannot write {}", destination);
  RETURN_IF_ERROR(SyncFolder(ParentOf(destination)));
  return report;
}

}  // namespace shunter::server
