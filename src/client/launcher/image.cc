#include "client/launcher/image.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/image_names.h"
#include "base/json.h"
#include "base/process.h"
#include "client/launcher/git.h"
#include "client/launcher/packages.h"
#include "client/launcher/source_tree.h"

namespace shunter::launcher {
namespace {

constexpr const char* kNoLayers = "--layers=false";

Status WriteFiles(const Members& files, const std::string& folder) {
  for (const Member& file : files) {
    const std::string path = Format("{}/{}", folder, file.name);
    RETURN_IF_ERROR(MakeFolders(ParentOf(path), 0755));
    ASSIGN_OR_RETURN(const Fd copy,
                     Open(path, O_WRONLY | O_CREAT | O_TRUNC, file.executable ? 0755 : 0644));
    RETURN_IF_ERROR(
        ReadMember(file, [&](std::string_view bytes) { return WriteAll(copy.Get(), bytes); }));
  }
  return OkStatus();
}

// Returns its path below `folder`.
StatusOr<std::string> WritePackage(const std::string& path, size_t number,
                                   const std::string& folder, Strings& warnings) {
  if (path.starts_with("gs://"))
    return InvalidArgument("An image is built from local files. Copy {} here first.", path);
  const std::string place = std::to_string(number);
  Members files(1);
  if (IsFolder(path)) {
    ASSIGN_OR_RETURN(files, CollectFiles(path, Reach::kProject, warnings));
  } else {
    ASSIGN_OR_RETURN(files[0], Member::OfFile(BaseName(path), path));
  }
  RETURN_IF_ERROR(WriteFiles(files, Format("{}/{}", folder, place)));
  return IsFolder(path) ? place : Format("{}/{}", place, BaseName(path));
}

// In the JSON form, so that no shell reads a user's text.
std::string RunPython(const StringMap& variables, const Strings& arguments) {
  Strings words = {"env", "PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_NO_CACHE_DIR=1"};
  for (const auto& [name, value] : variables) words.push_back(Format("{}={}", name, value));
  words.emplace_back("python3");
  words.insert(words.end(), arguments.begin(), arguments.end());
  return Format("RUN {}\n", DumpJson(words));
}

std::string PipInstall(const StringMap& variables, Strings what) {
  what.insert(what.begin(), {"-m", "pip", "install"});
  return RunPython(variables, what);
}

// A Dockerfile takes a dollar sign for the start of a variable, even in quotes.
std::string DockerfileWord(const std::string& text) {
  return ReplaceAll(DumpJson(text), "$", "\\$");
}

std::string StartInstructions(const Code& code) {
  Strings path;
  for (const std::string& folder : code.import_folders) path.push_back("/app/" + folder);
  if (IsFolder(code.folder + "/src") && !Exists(code.folder + "/src/__init__.py"))
    path.emplace_back("/app/src");
  if (!code.script.empty() || !code.start_folder.empty()) path.emplace_back("/app");
  std::string text = "ENV PYTHONUNBUFFERED=1\n";
  if (!path.empty()) {
    text +=
        Format("ENV PYTHONPATH={}${{PYTHONPATH:+:$PYTHONPATH}}\n", DockerfileWord(Join(path, ":")));
  }
  if (!code.start_folder.empty())
    text += Format("WORKDIR {}\n", DockerfileWord("/app/" + code.start_folder));
  if (code.module.empty()) return text;
  const Strings command = code.script.empty() ? Strings{"python3", "-m", code.module}
                                              : Strings{"python3", "/app/" + code.script};
  return text + Format("ENTRYPOINT {}\n", DumpJson(command));
}

}  // namespace

Status WriteBuildContext(const Code& code, const std::string& base, const std::string& folder,
                         Strings& warnings) {
  const Requirements& requirements = code.requirements;
  Strings wanted;
  for (const std::string& path : requirements.local_packages) {
    ASSIGN_OR_RETURN(const std::string place,
                     WritePackage(path, wanted.size(), folder + "/packages", warnings));
    wanted.push_back("/opt/packages/" + place);
  }
  StringMap variables = requirements.variables;
  Members fixed = requirements.pins.empty() ? Members() : LockFiles(requirements);
  if (std::string constraints = requirements.ConstraintsText(); !constraints.empty()) {
    fixed.push_back({.name = "constraints.txt", .text = std::move(constraints)});
    variables["PIP_CONSTRAINT"] = "/opt/packages/constraints.txt";
  }
  RETURN_IF_ERROR(WriteFiles(fixed, folder + "/packages"));
  // The requirements come first, so that their layer outlasts changes to the code.
  std::string text = Format("FROM {}\n", base);
  if (!wanted.empty() || !fixed.empty()) text += "COPY packages /opt/packages\n";
  if (!requirements.pins.empty()) text += RunPython(variables, {"/opt/packages/shunter_lock.py"});
  wanted.insert(wanted.end(), requirements.specifiers.begin(), requirements.specifiers.end());
  if (!wanted.empty()) text += PipInstall(variables, wanted);
  text += "WORKDIR /app\nCOPY code /app\n";
  if (code.project.takes_version_from_git)
    variables["SETUPTOOLS_SCM_PRETEND_VERSION"] = VersionFromTags(code.folder);
  if (code.project.is_package) text += PipInstall(variables, {"--editable", "/app"});
  text += StartInstructions(code);
  RETURN_IF_ERROR(MakeFolders(folder + "/code", 0755));
  RETURN_IF_ERROR(WriteFiles(code.files, folder + "/code"));
  RETURN_IF_ERROR(WriteFiles(code.extra_files, folder + "/code"));
  return WriteFile(folder + "/Dockerfile", text, 0644);
}

StatusOr<std::string> FindEngine(const std::string& wanted) {
  if (!wanted.empty() && wanted != "podman" && wanted != "docker")
    return InvalidArgument("--engine must be podman or docker, not {}.", Quoted(wanted));
  Strings obstacles;
  for (const std::string& engine : wanted.empty() ? Strings{"podman", "docker"} : Strings{wanted}) {
    const StatusOr<Captured> run = Capture({.command = {engine, "version"}});
    if (run.ok() && run->exit_code == 0) return engine;
    obstacles.push_back(run.ok()
                            ? Format("{} says: {}", engine, Split(Trim(run->output), '\n').back())
                            : engine + " is not installed");
  }
  return FailedPrecondition("This needs podman or docker, and {}", Join(obstacles, "; "));
}

Status CheckImageName(const std::string& name) {
  const std::string last = BaseName(name);
  const std::string_view repository = std::string_view(name).substr(
      0, name.size() - last.size() + std::min(last.find_first_of(":@"), last.size()));
  const bool plain =
      !last.empty() && absl::ascii_isalnum(name[0]) && std::ranges::all_of(name, [](char c) {
        return absl::ascii_isalnum(c) || Contains("._-/:@", {&c, 1});
      });
  if (plain && repository == ToLower(repository)) return OkStatus();
  return InvalidArgument(
      "{} is not an image's name. Write it in lower case, like "
      "us-docker.pkg.dev/my-project/my-repository/trainer:v1.",
      Quoted(name));
}

Strings BuildOrder::BuildCommand() const {
  Strings command = {engine, "build", "--file=" + dockerfile};
  for (const std::string& tag : tags) command.push_back("--tag=" + tag);
  for (const std::string& argument : build_arguments) command.push_back("--build-arg=" + argument);
  if (!platform.empty()) command.push_back("--platform=" + platform);
  command.push_back(context);
  return command;
}

Strings BuildOrder::PushCommand(const std::string& tag) const {
  // docker makes the same exception by itself.
  if (engine == "podman" && IsOnLoopback(tag)) return {engine, "push", "--tls-verify=false", tag};
  return {engine, "push", tag};
}

Status RunEngine(Strings command) {
  ASSIGN_OR_RETURN(Pipe said, MakePipe());
  // Only podman's build is listened to. The rest keep the terminal, and draw their progress on it.
  const bool listens = command[0] == "podman" && command[1] == "build" && command[2] != kNoLayers;
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.command = command,
                          .fds = {-1, STDERR_FILENO, listens ? said.write.Get() : STDERR_FILENO}}));
  said.write.Close();
  std::string last_words;
  Status heard = ForEachBlock(said.read.Get(), [&](std::string_view block) {
    last_words.erase(0, last_words.size() - std::min<size_t>(last_words.size(), 1000))
        .append(block);
    return WriteAll(STDERR_FILENO, block);
  });
  said.read.Close();
  const int status = WaitForExit(pid);
  if (status == 0) return heard;
  // podman 4 cannot cache layers on a base that has no history, as one made from an archive.
  if (Contains(last_words, "non-empty layers, but we have")) {
    RETURN_IF_ERROR(WriteAll(STDERR_FILENO, "Building again without cached layers.\n"));
    command.insert(command.begin() + 2, kNoLayers);
    return RunEngine(std::move(command));
  }
  return FailedPrecondition("`{} {}` failed with status {}; its own words are above.", command[0],
                            command[1], status);
}

}  // namespace shunter::launcher
