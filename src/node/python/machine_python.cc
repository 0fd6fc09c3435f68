#include "node/python/machine_python.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "base/process.h"
#include "base/short_path.h"
#include "node/python/overlay.h"
#include "node/python/python_environment.h"
#include "node/supervisor/folder_copy.h"

namespace shunter::node {
namespace {

bool RunsPython(const Strings& command) { return BaseName(command[0]).starts_with("python"); }

// Not the whole of a prefix, which may be a project's folder or a home folder too.
Strings InstallFoldersOf(const std::string& prefix) {
  Strings folders = PathsIn(prefix + "/lib", "python3");
  if (!folders.empty()) folders.push_back(prefix + "/bin");
  return folders;
}

// Where pip installs, for each Python that the replica is likely to run.
std::set<std::string> InstallFoldersFor(const supervisor::ReplicaPlan& plan) {
  Strings programs = {"python3", "python", "pip"};
  if (RunsPython(plan.command)) programs.push_back(plan.command[0]);
  std::set<std::string> folders;
  for (std::string& program : programs) {
    if (Contains(program, "/") && !program.starts_with('/'))
      program.insert(0, plan.working_folder + "/");
    const auto path = FindProgram(program, Lookup(plan.environment, "PATH"));
    if (!path) continue;
    const std::string folder = ParentOf(AbsolutePath(*path));
    const std::string prefix = ParentOf(folder);
    if (BaseName(folder) == "shims") {
      // One mount covers all of pyenv's versions. Two for each would double a job's start.
      folders.insert(prefix + "/versions");
      continue;
    }
    // The system's own pip installs there.
    const Strings own = InstallFoldersOf(prefix == "/usr" || prefix == "/" ? "/usr/local" : prefix);
    folders.insert(own.begin(), own.end());
  }
  return folders;
}

bool IsBytecodeOfUnchanged(const std::string& relative, const std::string& original,
                           const std::string& changes) {
  const std::string cache = ParentOf(relative);
  const std::string source =
      Format("/{}/{}.py", ParentOf(cache), Cut(BaseName(relative), ".").first);
  return BaseName(cache) == "__pycache__" && relative.ends_with(".pyc") &&
         Exists(original + source) && !Exists(changes + source);
}

}  // namespace

void MachinePythonGuard::Protect(const std::string& program, supervisor::ReplicaPlan& plan) {
  const std::string& scratch = plan.python_changes_folder;
  if (scratch.empty()) return;
  std::set<std::string> folders = InstallFoldersFor(plan);
  // `pip install --user` goes there, as does any install into a Python that the user cannot change.
  const std::string user_base = Lookup(plan.environment, "HOME") + "/.local";
  if (InstallFoldersOf(user_base).empty()) {
    plan.environment.try_emplace("PYTHONUSERBASE", scratch + "/user");
  } else {
    std::erase_if(folders,
                  [&](const auto& folder) { return folder.starts_with(user_base + "/lib/"); });
    folders.insert({user_base + "/lib", user_base + "/bin"});
  }
  std::erase_if(folders, [](const std::string& folder) {
    return !IsFolder(folder) || access(folder.c_str(), W_OK) != 0;
  });
  if (folders.empty()) return;

  if (!EnterMountNamespace()) {
    if (plan.command[0].starts_with("python"))
      plan.command = InDisposablePython(program, scratch + "/environment", plan.command);
    return;
  }
  for (const std::string& folder : folders) {
    StatusOr<Fd> original = Open(folder, O_PATH | O_DIRECTORY);
    const std::string layer = Format("{}/{}", scratch, layers_.size());
    if (original.ok() && ProtectFolder(folder, layer).ok())
      layers_.push_back({.original = *std::move(original), .changes = ChangesIn(layer)});
  }
}

void MachinePythonGuard::KeepBytecode() const {
  for (const Layer& layer : layers_) {
    const std::string original = PathThrough(layer.original);
    const auto wanted = [&](const std::string& relative, const struct stat& info) {
      if (!S_ISDIR(info.st_mode)) return IsBytecodeOfUnchanged(relative, original, layer.changes);
      return BaseName(relative) == "__pycache__" || IsFolder(Format("{}/{}", original, relative));
    };
    supervisor::CopyFolder({.from = layer.changes, .to = original, .wanted = wanted}).IgnoreError();
  }
}

}  // namespace shunter::node
