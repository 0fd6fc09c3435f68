#include "executor/slurm/image_files.h"

#include <unistd.h>

#include <cstdio>

#include "base/crypto.h"
#include "base/image_names.h"
#include "executor/engine/tool.h"

namespace shunter::executor {
namespace {

bool NamesItsSource(std::string_view image) {
  return Contains(image, "://") || Contains(image, "-archive:") ||
         image.starts_with("docker-daemon:");
}

// Another submission may be fetching the same image.
StatusOr<Fd> AwaitTurn(const std::string& lock_file, const Submission& submission) {
  for (;; SleepFor(200 * kMillisecond)) {
    StatusOr<Fd> lock = TryLock(lock_file);
    if (!absl::IsUnavailable(lock.status())) return lock;
    if (submission.abandoned()) return absl::CancelledError("The job was stopped.");
  }
}

}  // namespace

StatusOr<std::string> ImageFileOf(const std::string& program, const std::string& image,
                                  const std::string& folder, const Submission& submission) {
  if (image.starts_with('/')) {
    if (Exists(image)) return image;
    return FailedPrecondition("The image {} does not exist.", image);
  }
  // Without FUSE, an ordinary user's Apptainer cannot mount an image file.
  const bool as_folder = access("/dev/fuse", R_OK | W_OK) != 0;
  std::string path = Format("{}/{:.16}{}", folder, Sha256(image), as_folder ? "" : ".sif");
  if (Exists(path)) return path;
  RETURN_IF_ERROR(MakeFolders(folder));
  ASSIGN_OR_RETURN(const Fd lock, AwaitTurn(path + ".lock", submission));
  if (Exists(path)) return path;

  submission.inform(Format("Pulling {} into {}.", image, path));
  const std::string draft = path + ".partial";
  RETURN_IF_ERROR(RemoveTree(draft));
  Strings command = {program, "build"};
  if (as_folder) Append(command, {"--sandbox", "--fix-perms"});
  if (IsOnLoopback(image)) command.emplace_back("--no-https");
  Append(command, {draft, NamesItsSource(image) ? image : "docker://" + WithRegistry(image)});
  const StatusOr<ToolResult> built =
      RunTool({.command = command,
               .patience = kDay,
               .on_line = [&](std::string_view line) { submission.inform(Format("  {}", line)); },
               .give_up = submission.abandoned});
  if (built.ok() && built->exit_code == 0) {
    RETURN_IF_ERROR(SyncFileSystemOf(folder));
    if (rename(draft.c_str(), path.c_str()) != 0) return SystemError("Cannot make {}", path);
    return path;
  }
  RETURN_IF_ERROR(RemoveTree(draft));
  RETURN_IF_ERROR(built.status());
  return FailedPrecondition("{} cannot pull the image {}. {}", program, image, built->Complaint());
}

}  // namespace shunter::executor
