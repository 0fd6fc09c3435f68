#include "executor/process/python_environment.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"

namespace shunter::executor {
namespace {

// Prints one line of JSON. `sites` are the folders in which this Python finds its packages.
constexpr std::string_view kDescribePython = R"(
import importlib.util, json, os, site, sys
sites = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
print(json.dumps({
    "executable": sys.executable,
    "version": sys.version,
    "folder": "python%d.%d" % sys.version_info[:2],
    "sites": [folder for folder in sites if os.path.isdir(folder)],
    "has_pip": importlib.util.find_spec("pip") is not None,
    "has_setuptools": importlib.util.find_spec("setuptools") is not None,
}))
)";

StatusOr<Json> DescribeMachinePython() {
  ASSIGN_OR_RETURN(
      const Captured run,
      Capture({.command = {"python3", "-c", std::string(kDescribePython)}, .working_folder = "/"}));
  if (run.exit_code != 0) return FailedPrecondition("python3 does not work: {}", run.output);
  return ParseJsonObject(Split(Trim(run.output), '\n').back());
}

Status Run(const Strings& command, const StringMap& environment) {
  // Elsewhere, a folder named like a module (`venv`, `pip`) could stand in for it.
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.command = command, .environment = environment, .working_folder = "/"}));
  const int status = WaitForExit(pid);
  if (status == 0) return OkStatus();
  return FailedPrecondition("`{}` exited with status {}.", ShellCommand(command), status);
}

StringMap Activated(const std::string& folder) {
  StringMap environment = CurrentEnvironment();
  environment["PATH"] = Format("{}/bin:{}", folder, environment["PATH"]);
  environment["VIRTUAL_ENV"] = folder;
  // Each of these would send an install somewhere else.
  for (const char* name : {"PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"}) environment.erase(name);
  environment["PIP_USER"] = "0";
  environment.try_emplace("PIP_DISABLE_PIP_VERSION_CHECK", "1");
  environment.try_emplace("PIP_ROOT_USER_ACTION", "ignore");
  return environment;
}

Status MakeEnvironment(const Json& python, const std::string& folder) {
  RETURN_IF_ERROR(RemoveTree(folder));
  Strings command = {JsonString(python, "executable"), "-m", "venv", "--system-site-packages"};
  if (JsonField(python, "has_pip") == true) command.emplace_back("--without-pip");
  command.push_back(folder);
  RETURN_IF_ERROR(Run(command, CurrentEnvironment()));

  // The flag above shows only the base Python's packages, and ours may be an environment itself.
  std::string sites;
  for (const Json& site : JsonField(python, "sites")) {
    sites += Format("import site; site.addsitedir({})\n", DumpJson(site));
  }
  RETURN_IF_ERROR(WriteFile(
      Format("{}/lib/{}/site-packages/shunter-machine.pth", folder, JsonString(python, "folder")),
      sites));
  // Without these, `pip` on PATH would be the machine's, and would install there.
  for (const char* name : {"pip", "pip3"}) {
    RETURN_IF_ERROR(WriteFile(
        Format("{}/bin/{}", folder, name),
        Format("#!/bin/sh\nexec {} -m pip \"$@\"\n", ShellQuoted(folder + "/bin/python3")), 0700));
  }
  return OkStatus();
}

// Vertex's two steps: the package itself whatever is installed, then what it requires.
Status Install(const std::string& package, const StringMap& environment, bool isolate_build) {
  Strings pip = {"python3", "-m", "pip", "install", package};
  if (!isolate_build) pip.emplace_back("--no-build-isolation");
  Strings alone = pip;
  alone.insert(alone.end(), {"--upgrade", "--force-reinstall", "--no-deps"});
  RETURN_IF_ERROR(Run(alone, environment));
  return Run(pip, environment);
}

Status InstallAll(const Json& python, const std::string& folder, const Strings& packages) {
  RETURN_IF_ERROR(MakeEnvironment(python, folder));
  const StringMap environment = Activated(folder);
  // The first try builds with the machine's setuptools, which needs no network. The second lets pip
  // fetch the build tools that the package asks for.
  const bool offline_first = JsonField(python, "has_setuptools") == true;
  for (const std::string& package : packages) {
    if (Install(package, environment, !offline_first).ok()) continue;
    if (const Status again = Install(package, environment, true); !again.ok()) {
      return FailedPrecondition("Cannot install {}: {}", package, MessageOf(again));
    }
  }
  return OkStatus();
}

Strings Wrap(Strings words, const Strings& command) {
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace

Strings WithPackages(const std::string& program, const std::string& cache_folder,
                     const Strings& packages, const Strings& command) {
  Strings words = {program, "packages", cache_folder};
  words.insert(words.end(), packages.begin(), packages.end());
  return Wrap(words, command);
}

Strings InDisposablePython(const std::string& program, const std::string& folder,
                           const Strings& command) {
  return Wrap({program, "disposable-python", folder}, command);
}

Status ExecWithPackages(const Strings& arguments) {
  const auto separator = std::ranges::find(arguments, "--");
  if (separator == arguments.end()) return InvalidArgument("There is no command to run.");
  const Strings packages(arguments.begin() + 1, separator);
  ASSIGN_OR_RETURN(const Json python, DescribeMachinePython());

  std::string key = DumpJson(python);
  for (const std::string& package : packages) {
    if (!Exists(package)) {
      return NotFound("The package {} does not exist. Upload it, or correct packageUris.", package);
    }
    ASSIGN_OR_RETURN(const std::string hash, Sha256OfFile(package));
    key += hash;
  }
  const std::string folder = Format("{}/{}", arguments[0], Sha256(key).substr(0, 16));
  const std::string ready = folder + "/ready";
  if (!Exists(ready)) {
    RETURN_IF_ERROR(MakeFolders(arguments[0]));
    ASSIGN_OR_RETURN(const Fd lock, WaitForLock(folder + ".lock"));
    if (!Exists(ready)) {
      RETURN_IF_ERROR(InstallAll(python, folder, packages));
      RETURN_IF_ERROR(WriteFile(ready, ""));
    }
  }
  return Exec({separator + 1, arguments.end()}, Activated(folder));
}

Status ExecInDisposablePython(const Strings& arguments) {
  if (arguments.size() < 3) return InvalidArgument("There is no command to run.");
  const std::string& folder = arguments[0];
  ASSIGN_OR_RETURN(const Json python, DescribeMachinePython());
  RETURN_IF_ERROR(MakeEnvironment(python, folder));
  StringMap environment = Activated(folder);
  if (environment.try_emplace("PYTHONUSERBASE", folder + "/user").second) {
    environment["PATH"] = Format("{}/user/bin:{}", folder, environment["PATH"]);
  }
  return Exec({arguments.begin() + 2, arguments.end()}, environment);
}

}  // namespace shunter::executor
