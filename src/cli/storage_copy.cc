#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "cli/storage_paths.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

// Through a temporary file, so that a download that fails leaves the old file as it was.
Status DownloadTo(client::StorageClient& storage, const resource::ObjectUri& from,
                  const std::string& to) {
  if (to == "-") return storage.Download(from, STDOUT_FILENO);
  if (from.object.ends_with('/')) return MakeFolders(to, 0777);
  if (struct stat info{}; stat(to.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) {
    ASSIGN_OR_RETURN(const Fd device, Open(to, O_WRONLY));
    return storage.Download(from, device.Get());
  }
  RETURN_IF_ERROR(MakeFolders(ParentOf(to), 0777));
  const std::string temporary = Format("{}/.shunter-{}.download", ParentOf(to), getpid());
  ASSIGN_OR_RETURN(const Fd file, Open(temporary, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  Status status = storage.Download(from, file.Get());
  if (status.ok() && rename(temporary.c_str(), to.c_str()) != 0)
    status = SystemError("Cannot write {}", to);
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

Status CopyOne(client::StorageClient& storage, const std::string& from, const std::string& to) {
  const StatusOr<resource::ObjectUri> source = resource::ParseObjectUri(from);
  const StatusOr<resource::ObjectUri> target = resource::ParseObjectUri(to);
  if (source.ok())
    return target.ok() ? storage.Copy(*source, *target) : DownloadTo(storage, *source, to);
  RETURN_IF_ERROR(target.status());
  if (from == "-") return storage.Upload(STDIN_FILENO, *target);
  ASSIGN_OR_RETURN(const Fd file, Open(from, O_RDONLY));
  return storage.Upload(file.Get(), *target);
}

StatusOr<bool> IsExistingFolder(client::StorageClient& storage, const std::string& path) {
  if (!IsObjectUri(path)) return IsFolder(path);
  ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri(path));
  bool found = uri.object.empty();
  const Status listed = storage.List(uri.bucket, {.prefix = AsPrefix(uri.object), .limit = 1},
                                     [&](const client::ObjectSummary&) {
                                       found = true;
                                       return OkStatus();
                                     });
  if (!absl::IsNotFound(listed)) RETURN_IF_ERROR(listed);
  return found;
}

// As `cp` does: into the destination if that is a folder, and otherwise under its name.
std::string TargetOf(const Match& match, const std::string& destination, bool into_folder) {
  if (destination == "-") return destination;
  if (into_folder) return AsPrefix(destination) + match.relative;
  return Contains(match.relative, "/")
             ? AsPrefix(destination) + std::string(Cut(match.relative, "/").second)
             : destination;
}

}  // namespace

Status CopyPaths(client::StorageClient& storage, const Strings& paths, bool recursive,
                 bool dry_run) {
  if (paths.size() < 2) return InvalidArgument("Give a source and a destination.");
  const std::string& destination = paths.back();
  ASSIGN_OR_RETURN(const bool exists, IsExistingFolder(storage, destination));

  std::vector<std::pair<std::string, std::string>> copies;
  StringMap source_of;
  for (const std::string& source : std::span(paths).first(paths.size() - 1)) {
    if (!IsObjectUri(source) && !IsObjectUri(destination)) {
      return InvalidArgument("Neither {} nor {} is a gs:// path.", source, destination);
    }
    ASSIGN_OR_RETURN(const Expansion expansion, Expand(storage, source, recursive));
    const bool is_pattern = !expansion.single && IsObjectUri(source) && PatternQuery(source);
    const bool into_folder = exists || destination.ends_with('/') || paths.size() > 2 || is_pattern;
    if (source == "-" && into_folder)
      return InvalidArgument("Standard input has no name, so give the object's.");
    for (const Match& match : expansion.matches) {
      const std::string target = TargetOf(match, destination, into_folder);
      if (!source_of.emplace(target, match.path).second && target != "-") {
        return InvalidArgument("{} and {} would both be copied to {}.", source_of[target],
                               match.path, target);
      }
      copies.emplace_back(match.path, target);
    }
  }

  if (const auto uri = resource::ParseObjectUri(destination); uri.ok() && !dry_run) {
    ASSIGN_OR_RETURN(const bool made, storage.EnsureBucket(uri->bucket));
    if (made) Notice(Format("Made the bucket gs://{}.", uri->bucket));
  }
  for (const auto& [from, to] : copies) {
    RETURN_IF_ERROR(dry_run ? Print(Format("Would copy {} to {}", from, to))
                            : CopyOne(storage, from, to));
  }
  return OkStatus();
}

}  // namespace shunter::cli
