#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/storage/storage_paths.h"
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

struct CopyPlan {
  // Each has a source and a target.
  std::vector<std::pair<std::string, std::string>> copies;
  std::vector<client::SkippedFile> skipped;
};

// Any other failure, such as a full disk or a service that is away, would befall the rest too.
bool ConcernsOneFile(const Status& failure) {
  return absl::IsNotFound(failure) || absl::IsPermissionDenied(failure) ||
         absl::IsAborted(failure) || absl::IsInvalidArgument(failure);
}

Status Execute(client::StorageClient& storage, const CopyPlan& plan, bool dry_run) {
  int64_t missed = 0;
  for (const auto& [from, to] : plan.copies) {
    Status copied =
        dry_run ? Print(Format("Would copy {} to {}", from, to)) : CopyOne(storage, from, to);
    if (copied.ok()) continue;
    if (plan.copies.size() + plan.skipped.size() == 1 || to == "-" || !ConcernsOneFile(copied))
      return copied;
    Warning(Printable(Format("{} was not copied. {}", from, MessageOf(copied))));
    ++missed;
  }
  for (const client::SkippedFile& skipped : plan.skipped) {
    Warning(Format("{} was not copied: {}.", Quoted(skipped.name), skipped.reason));
    missed += skipped.has_content ? 1 : 0;
  }
  if (missed == 0 || dry_run) return OkStatus();
  return DataLoss("{} of the files and folders could not be copied, as said above. The rest were.",
                  missed);
}

}  // namespace

Status CopyPaths(client::StorageClient& storage, const Strings& paths, bool recursive,
                 bool dry_run) {
  if (paths.size() < 2) return InvalidArgument("Give a source and a destination.");
  const std::string& destination = paths.back();
  ASSIGN_OR_RETURN(const bool exists, IsExistingFolder(storage, destination));

  CopyPlan plan;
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
      plan.copies.emplace_back(match.path, target);
    }
    plan.skipped.insert(plan.skipped.end(), expansion.skipped.begin(), expansion.skipped.end());
  }

  if (const auto uri = resource::ParseObjectUri(destination); uri.ok() && !dry_run) {
    ASSIGN_OR_RETURN(const bool made, storage.EnsureBucket(uri->bucket));
    if (made) Notice(Format("Made the bucket gs://{}.", uri->bucket));
  }
  return Execute(storage, plan, dry_run);
}

}  // namespace shunter::cli
