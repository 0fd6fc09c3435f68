#include "executor/slurm/image_files.h"

#include <unistd.h>

#include <sys/stat.h>
#include <cstdio>
#include <filesystem>

#include "base/crypto.h"
#include "base/image_names.h"
#include "base/process.h"
#include "executor/engine/tool.h"
#include "executor/registry/registry.h"

namespace shunter::executor {
namespace {

// Where Apptainer is to get an image.
struct Source {
  std::string uri;
  // Names the build that is there now. "" if the image's name alone does, and an error if the build
  // may have changed and that cannot be told.
  StatusOr<std::string> version = "";
};

StatusOr<std::string> StampOf(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return SystemError("Cannot read the image {}", path);
  return "file:" +
         Sha256(Format("{} {} {} {}", path, info.st_ino, info.st_size, NanosOf(info.st_mtim)));
}

StatusOr<std::string> DigestOf(const ImageName& name) {
  RegistryLogins logins = OwnLogins(name);
  // Apptainer sends these to whichever registry it pulls from.
  if (const std::string password = GetEnv("APPTAINER_DOCKER_PASSWORD"); !password.empty())
    logins.push_back({.user = GetEnv("APPTAINER_DOCKER_USERNAME"), .password = password});
  return DigestInRegistry(name, logins);
}

StatusOr<std::string> IdInDocker(const std::string& image) {
  ASSIGN_OR_RETURN(
      const ToolResult found,
      RunTool({.command = {"docker", "image", "inspect", "--format", "{{.Id}}", "--", image}}));
  if (found.exit_code != 0) return FailedPrecondition("{}", found.Complaint());
  return std::string(Trim(found.output));
}

Source SourceOf(std::string_view image) {
  const std::string whole(image);
  if (ConsumePrefix(image, "docker-archive:") || ConsumePrefix(image, "oci-archive:")) {
    // A name in the archive may follow the path.
    const std::string path(Exists(std::string(image)) ? image : Cut(image, ":").first);
    return {.uri = whole, .version = StampOf(path)};
  }
  if (ConsumePrefix(image, "docker-daemon:"))
    return {.uri = whole, .version = IdInDocker(std::string(image))};
  const auto [scheme, rest] =
      Contains(image, "://") ? Cut(image, "://") : std::pair(std::string_view("docker"), image);
  const ImageName name = ImageName::Parse(std::string(rest));
  Source source{.uri = scheme == "docker" ? "docker://" + WithRegistry(std::string(rest)) : whole};
  if (!name.Moves()) return source;
  source.version = scheme == "docker" || scheme == "oras"
                       ? DigestOf(name)
                       : Unimplemented("{}:// has no digests.", scheme);
  // The tag may move again before the pull.
  if (source.version.ok() && scheme == "docker")
    source.uri = Format("docker://{}@{}", name.Path(), *source.version);
  return source;
}

// The newest whole copy whose name begins with `stem`, or "".
std::string NewestCopy(const std::string& folder, const std::string& stem) {
  std::string newest;
  auto newest_time = std::filesystem::file_time_type::min();
  for (const std::string& name : ListFolder(folder).value_or(Strings())) {
    if (!name.starts_with(stem) || (Contains(name, ".") && !name.ends_with(".sif"))) continue;
    const std::string path = Format("{}/{}", folder, name);
    std::error_code gone;
    if (const auto time = std::filesystem::last_write_time(path, gone); time > newest_time)
      std::tie(newest, newest_time) = std::pair(path, time);
  }
  return newest;
}

// Another submission may be fetching the same image.
StatusOr<Fd> AwaitTurn(const std::string& lock_file, const Submission& submission) {
  for (;; SleepFor(200 * kMillisecond)) {
    StatusOr<Fd> lock = TryLock(lock_file);
    if (!absl::IsUnavailable(lock.status())) return lock;
    if (submission.abandoned()) return absl::CancelledError("The job was stopped.");
  }
}

// Makes `path` unless it is there: an image file if it ends in .sif, and otherwise a folder.
Status Fetch(const std::string& program, const std::string& uri, const std::string& path,
             const Submission& submission) {
  if (Exists(path)) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
  ASSIGN_OR_RETURN(const Fd lock, AwaitTurn(path + ".lock", submission));
  if (Exists(path)) return OkStatus();

  submission.inform(Format("Pulling {} into {}.", uri, path));
  const std::string draft = path + ".partial";
  RETURN_IF_ERROR(RemoveTree(draft));
  Strings command = {program, "build"};
  if (!path.ends_with(".sif")) Append(command, {"--sandbox", "--fix-perms"});
  if (IsOnLoopback(Cut(uri, "://").second)) command.emplace_back("--no-https");
  Append(command, {draft, uri});
  const StatusOr<ToolResult> built =
      RunTool({.command = command,
               .patience = kDay,
               .on_line = [&](std::string_view line) { submission.inform(Format("  {}", line)); },
               .give_up = submission.abandoned});
  if (built.ok() && built->exit_code == 0) {
    RETURN_IF_ERROR(SyncFileSystemOf(ParentOf(path)));
    return rename(draft.c_str(), path.c_str()) == 0 ? OkStatus()
                                                    : SystemError("Cannot make {}", path);
  }
  RETURN_IF_ERROR(RemoveTree(draft));
  RETURN_IF_ERROR(built.status());
  return FailedPrecondition("{}", built->Complaint());
}

StatusOr<ImageFile> FileAt(const std::string& path) {
  ASSIGN_OR_RETURN(std::string stamp, StampOf(path));
  return ImageFile{.path = path, .digest = std::move(stamp)};
}

}  // namespace

StatusOr<ImageFile> ImageFileOf(const std::string& program, const std::string& image,
                                const std::string& folder, const Submission& submission) {
  if (image.starts_with('/')) return FileAt(image);
  const Source source = SourceOf(image);
  // Apptainer may know a mirror or a login that the service does not, so it pulls in doubt.
  const std::string version = source.version.value_or(RandomHex(8));
  const std::string stem = Sha256(image).substr(0, 16);
  // Without FUSE, an ordinary user's Apptainer cannot mount an image file.
  const bool as_folder = access("/dev/fuse", R_OK | W_OK) != 0;
  const std::string path =
      Format("{}/{}{}{}", folder, stem, version.empty() ? "" : Format("-{:.16}", Sha256(version)),
             as_folder ? "" : ".sif");
  Status fetched = Fetch(program, source.uri, path, submission);
  if (fetched.ok()) return FileAt(path);
  if (!absl::IsFailedPrecondition(fetched)) return fetched;
  // No copy stands in for a build that is known to be another.
  const std::string copy = source.version.ok() ? "" : NewestCopy(folder, stem);
  if (copy.empty())
    return FailedPrecondition("{} cannot pull the image {}. {}", program, image,
                              MessageOf(fetched));
  submission.warn(
      Format("{} cannot be pulled, so its last copy runs. {}", image, MessageOf(fetched)));
  return FileAt(copy);
}

ImageFile PyxisImageOf(const std::string& image) {
  // A digest that is not known is made up, so that nothing is shared with another build.
  if (image.starts_with('/'))
    return {.path = image, .digest = StampOf(image).value_or(RandomHex(8))};
  const ImageName name = ImageName::Parse(ReplaceAll(image, "#", "/"));
  // pyxis writes a registry with `#` after it.
  const auto [first, rest] = Cut(image, "/");
  const bool has_registry = !rest.empty() && (Contains(first, ".") || Contains(first, ":"));
  return {.path = has_registry && !Contains(image, "#") ? Format("{}#{}", first, rest) : image,
          .digest = name.digest.empty() ? DigestOf(name).value_or(RandomHex(8)) : name.digest};
}

}  // namespace shunter::executor
