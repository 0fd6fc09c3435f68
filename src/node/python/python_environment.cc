#include "node/python/python_environment.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/process.h"
#include "node/colon_free_path.h"
#include "node/gang.h"
#include "node/python/overlay.h"
#include "node/python/package_cache.h"
#include "node/supervisor/working_files.h"
#include "node/wrapped_command.h"

namespace shunter::node {
namespace {

// An overlay takes no time however many files there are. Without one they are copied.
Status LayOutCode(const Strings& code, const supervisor::WorkingFilesPlan& files, bool can_mount) {
  if (code.empty()) return OkStatus();
  RETURN_IF_ERROR(WriteFile(files.CodeListFile(), Join(code, "\n") + "\n"));
  const std::string working_folder = AbsolutePath(".");
  const Overlay overlay{.shared = code,
                        .changes = files.folder,
                        .work = files.OverlayFolder(),
                        .target = files.folder};
  if (can_mount && MountOverlay(overlay).ok()) {
    // Until it is entered again, the current folder is the one below the overlay.
    return chdir(working_folder.c_str()) == 0 ? OkStatus()
                                              : SystemError("Cannot enter {}", working_folder);
  }
  // The job's code replaces an older copy in its image, but nothing that the job has written.
  const auto is_the_images = [&](const std::string&, const struct stat& info) {
    return !S_ISDIR(info.st_mode) && NanosOf(info.st_ctim) < files.start_time;
  };
  for (const std::string& folder : code) {
    const Status copied =
        supervisor::CopyFolder({.from = folder, .to = files.folder, .replaceable = is_the_images});
    if (!copied.ok())
      return FailedPrecondition("Cannot copy the code to {}. {}", files.folder, MessageOf(copied));
  }
  return OkStatus();
}

// For a replica that cannot mount: pip installs into this layer, and leaves the shared ones alone.
StatusOr<std::string> PrivateLayerOn(const MachinePython& python, const Strings& environments,
                                     const std::string& view, const std::string& scratch) {
  ASSIGN_OR_RETURN(std::string layer, ColonFreePath(scratch));
  Strings sites;
  for (const std::string& environment : environments) {
    const std::string read_only = Format("{}/{}", view, BaseName(environment));
    if (!environment.empty())
      sites.push_back(python.SiteOf(IsFolder(read_only) ? read_only : environment));
  }
  RETURN_IF_ERROR(MakeLayer(python, environments.front(), sites, layer));
  return layer;
}

}  // namespace

std::string ReadOnlyViewOf(const std::string& cache_folder) { return cache_folder + ".read-only"; }

bool CanProtect(const PackageFolders& folders) {
  return !IsFolder(ReadOnlyViewOf(folders.cache)) && EnterMountNamespace();
}

StatusOr<std::string> ForThisReplica(const MachinePython& python, const Strings& environments,
                                     const PackageFolders& folders, bool can_protect) {
  // A cache that could only be made read-only needs the layer too, or pip would fail.
  if (can_protect && ProtectFolder(folders.cache, folders.scratch + ".cache").ok() &&
      access(folders.cache.c_str(), W_OK) == 0)
    return environments.front();
  return PrivateLayerOn(python, environments, ReadOnlyViewOf(folders.cache), folders.scratch);
}

Status KeepUserInstallsIn(const std::string& folder, StringMap& variables) {
  const auto user_base = variables.try_emplace("PYTHONUSERBASE", folder).first;
  ASSIGN_OR_RETURN(const std::string programs, ColonFreePath(user_base->second + "/bin"));
  variables["PATH"] = Format("{}:{}", programs, variables["PATH"]);
  return OkStatus();
}

Strings WithPackages(const std::string& program, const PackageFolders& folders,
                     const Strings& packages, const Strings& command) {
  Strings words = {program, "packages", folders.cache, folders.scratch, folders.own};
  words.insert(words.end(), packages.begin(), packages.end());
  return Wrap(words, command);
}

Strings InDisposablePython(const std::string& program, const std::string& folder,
                           const Strings& command) {
  return Wrap({program, "disposable-python", folder}, command);
}

Status ExecWithPackages(const Strings& arguments) {
  constexpr int kFolders = 3;
  const auto separator = std::ranges::find(arguments, "--");
  if (separator == arguments.end() || separator - arguments.begin() < kFolders)
    return InvalidArgument("There is no command to run.");
  const PackageFolders folders{.cache = arguments[0], .scratch = arguments[1], .own = arguments[2]};
  const Strings packages(arguments.begin() + kFolders, separator);
  const Strings command(separator + 1, arguments.end());
  ASSIGN_OR_RETURN(const auto files, supervisor::ReadWorkingFilesPlan(folders.own));
  ASSIGN_OR_RETURN(const MachinePython python, MachinePython::Find());
  ASSIGN_OR_RETURN(const std::string cache, ColonFreePath(folders.cache));

  const auto requirements = std::ranges::find_if(packages, [](const std::string& package) {
    return BaseName(package).starts_with(kRequirementsPackage);
  });
  const auto code = requirements == packages.end() ? packages.begin() : requirements + 1;
  ASSIGN_OR_RETURN(const std::string base,
                   EnsureInstalled(python, cache, "", {packages.begin(), code}));
  ASSIGN_OR_RETURN(std::string environment,
                   EnsureInstalled(python, cache, base, {code, packages.end()}));

  const bool can_mount = CanProtect(folders);
  // Other wrappers may stand before Python.
  const auto flag = std::ranges::find(command, "-m");
  const std::string module = command.end() - flag > 1 ? flag[1] : "";
  RETURN_IF_ERROR(LayOutCode(CodeFoldersOf(python, environment, module), files, can_mount));
  ASSIGN_OR_RETURN(environment, ForThisReplica(python, {environment, base}, folders, can_mount));
  StringMap variables = Activated(environment);
  // The launcher's shunter_start.py reads this.
  variables["SHUNTER_CODE_COPY"] = files.folder;
  return Exec(command, variables);
}

Status ExecInDisposablePython(const Strings& arguments) {
  if (arguments.size() < 3) return InvalidArgument("There is no command to run.");
  ASSIGN_OR_RETURN(const std::string folder, ColonFreePath(arguments[0]));
  ASSIGN_OR_RETURN(const MachinePython python, MachinePython::Find());
  RETURN_IF_ERROR(MakeEnvironment(python, folder, /*takes_user_installs=*/true));
  StringMap environment = Activated(folder);
  RETURN_IF_ERROR(KeepUserInstallsIn(folder + "/user", environment));
  return Exec({arguments.begin() + 2, arguments.end()}, environment);
}

}  // namespace shunter::node
