#include "executor/python_environment.h"

#include <algorithm>

#include <unistd.h>
#include "base/crypto.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "executor/gang.h"

namespace shunter::executor {
namespace {

// Prints its facts after a NUL each, and then the folders in which it finds packages. Every job
// with packages waits for this, and importing json would double its time.
constexpr std::string_view kDescribePython = R"(
import os, site, sys
def has(name):
    return any(hasattr(f, "find_spec") and f.find_spec(name, None) for f in list(sys.meta_path))
sites = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
facts = [sys.executable, sys.version, "python%d.%d" % sys.version_info[:2], str(has("pip")),
         str(has("setuptools"))] + [folder for folder in sites if os.path.isdir(folder)]
os.write(1, os.fsencode("\0".join([""] + facts + [""])))
)";

StatusOr<Json> DescribeMachinePython() {
  ASSIGN_OR_RETURN(
      const Captured run,
      Capture({.command = {"python3", "-c", std::string(kDescribePython)}, .working_folder = "/"}));
  constexpr int kFirstSite = 6;
  const Strings facts = Split(run.output, '\0');
  if (run.exit_code != 0 || std::ssize(facts) <= kFirstSite)
    return FailedPrecondition("python3 does not work: {}", run.output);
  return Json{{"executable", facts[1]},
              {"version", facts[2]},
              {"folder", facts[3]},
              {"has_pip", facts[4] == "True"},
              {"has_setuptools", facts[5] == "True"},
              {"sites", Strings(facts.begin() + kFirstSite, facts.end() - 1)}};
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

// pip takes --user only in an environment that sees the base Python's packages. Others must not see
// them, since the user's own environment may hide them for good reason.
Status MakeEnvironment(const Json& python, const std::string& folder, bool takes_user_installs) {
  RETURN_IF_ERROR(RemoveTree(folder));
  Strings command = {JsonString(python, "executable"), "-m", "venv"};
  if (takes_user_installs) command.emplace_back("--system-site-packages");
  if (JsonField(python, "has_pip") == true) command.emplace_back("--without-pip");
  command.push_back(folder);
  RETURN_IF_ERROR(Run(command, CurrentEnvironment()));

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

// Exits 3 or 4 at the first entry past a limit, before that is unpacked. What cannot be read is
// left to pip, whose error is the one that users know.
constexpr std::string_view kMeasureArchive = R"(
import sys, tarfile, zipfile
path, most_bytes, most_files = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
def sizes():
    if zipfile.is_zipfile(path):
        yield from (entry.file_size for entry in zipfile.ZipFile(path).infolist())
    if tarfile.is_tarfile(path):
        yield from (max(entry.size, 0) for entry in tarfile.open(path))
for size in sizes():
    most_bytes, most_files = most_bytes - size, most_files - 1
    if most_bytes < 0 or most_files < 0:
        sys.exit(3 if most_bytes < 0 else 4)
)";

bool IsLaunchers(const std::string& package) {
  return BaseName(package).starts_with(kCodePackage) ||
         BaseName(package).starts_with(kRequirementsPackage);
}

// pip would unpack it whole, and fill the disk that the store is on.
Status CheckExpansion(const Json& python, const std::string& package) {
  constexpr uintmax_t kAlwaysAllowed = uintmax_t{1} << 30U;
  constexpr uintmax_t kLargestRatio = 100;
  constexpr int kMostFiles = 200'000;
  std::error_code unknown;
  const uintmax_t size = std::filesystem::file_size(package, unknown);
  // Deflate packs 1,032 to 1 at best, so the launcher's small packages need not wait for Python.
  if (unknown || (IsLaunchers(package) && size * 1032 < kAlwaysAllowed)) return OkStatus();
  const uintmax_t most_bytes = std::max(kAlwaysAllowed, kLargestRatio * size);
  ASSIGN_OR_RETURN(const Captured run,
                   Capture({.command = {JsonString(python, "executable"), "-I", "-c",
                                        std::string(kMeasureArchive), package,
                                        std::to_string(most_bytes), std::to_string(kMostFiles)},
                            .working_folder = "/"}));
  if (run.exit_code != 3 && run.exit_code != 4) return OkStatus();
  return InvalidArgument(
      "The package {} {}, which is the limit. Keep data in a bucket, and only code in the package.",
      package,
      run.exit_code == 3 ? Format("unpacks to over 1 GiB and over {} times its size", kLargestRatio)
                         : Format("has over {} files", kMostFiles));
}

// Vertex's two steps: the package itself whatever is installed, then what it requires.
Status Install(const std::string& package, const StringMap& environment, bool isolate_build) {
  Strings pip = {"python3", "-m", "pip", "install", package};
  if (!isolate_build) pip.emplace_back("--no-build-isolation");
  // The launcher's own are never on the machine already, and its code changes with every run.
  if (BaseName(package).starts_with(kCodePackage))
    pip.insert(pip.end(), {"--quiet", "--no-cache-dir"});
  if (IsLaunchers(package)) return Run(pip, environment);
  Strings alone = pip;
  alone.insert(alone.end(), {"--upgrade", "--force-reinstall", "--no-deps"});
  RETURN_IF_ERROR(Run(alone, environment));
  return Run(pip, environment);
}

// A program that a package installed, such as torchrun, names the Python that is to run it.
Status TakeOverPrograms(const std::string& base, const std::string& folder) {
  ASSIGN_OR_RETURN(const Strings names, ListFolder(base + "/bin"));
  for (const std::string& name : names) {
    const std::string from = Format("{}/bin/{}", base, name);
    const std::string to = Format("{}/bin/{}", folder, name);
    if (Exists(to)) continue;
    const std::string script = ReadFile(from, size_t{1} << 20U).value_or("");
    if (script.starts_with("#!")) {
      RETURN_IF_ERROR(WriteFile(to, ReplaceAll(script, base, folder), 0700));
    } else if (symlink(from.c_str(), to.c_str()) != 0) {
      return SystemError("Cannot make {}", to);
    }
  }
  return OkStatus();
}

// `base` is an environment whose packages it is to see before the machine's, or "".
Status InstallAll(Json python, const std::string& base, const std::string& folder,
                  std::span<const std::string> packages) {
  if (!base.empty()) {
    python["sites"].insert(python["sites"].begin(),
                           Format("{}/lib/{}/site-packages", base, JsonString(python, "folder")));
  }
  RETURN_IF_ERROR(MakeEnvironment(python, folder, /*takes_user_installs=*/false));
  if (!base.empty()) RETURN_IF_ERROR(TakeOverPrograms(base, folder));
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

// Returns the folder of the environment, which is made unless it is in `cache` already.
StatusOr<std::string> EnsureInstalled(const Json& python, const std::string& cache,
                                      const std::string& base,
                                      std::span<const std::string> packages) {
  if (packages.empty()) return base;
  std::string key = DumpJson(python) + base;
  for (const std::string& package : packages) {
    if (!Exists(package)) {
      return NotFound("The package {} does not exist. Upload it, or correct packageUris.", package);
    }
    ASSIGN_OR_RETURN(const std::string hash, Sha256OfFile(package));
    key += hash;
  }
  std::string folder = Format("{}/{}", cache, Sha256(key).substr(0, 16));
  const std::string ready = folder + "/ready";
  RETURN_IF_ERROR(MakeFolders(cache));
  ASSIGN_OR_RETURN(const Fd lock, WaitForLock(folder + ".lock"));
  if (!Exists(ready)) {
    for (const std::string& package : packages) RETURN_IF_ERROR(CheckExpansion(python, package));
    RETURN_IF_ERROR(InstallAll(python, base, folder, packages));
    // Or a power loss could leave it ready with empty modules, which run and do nothing.
    RETURN_IF_ERROR(SyncTree(folder));
    RETURN_IF_ERROR(WriteFile(ready, ""));
  }
  RETURN_IF_ERROR(WriteFile(Format("{}/{}", folder, kUsedMark), ""));
  return folder;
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

  const auto requirements = std::ranges::find_if(packages, [](const std::string& package) {
    return BaseName(package).starts_with(kRequirementsPackage);
  });
  const auto code = requirements == packages.end() ? packages.begin() : requirements + 1;
  ASSIGN_OR_RETURN(const std::string base,
                   EnsureInstalled(python, arguments[0], "", {packages.begin(), code}));
  ASSIGN_OR_RETURN(const std::string folder,
                   EnsureInstalled(python, arguments[0], base, {code, packages.end()}));
  return Exec({separator + 1, arguments.end()}, Activated(folder));
}

Status ExecInDisposablePython(const Strings& arguments) {
  if (arguments.size() < 3) return InvalidArgument("There is no command to run.");
  const std::string& folder = arguments[0];
  ASSIGN_OR_RETURN(const Json python, DescribeMachinePython());
  RETURN_IF_ERROR(MakeEnvironment(python, folder, /*takes_user_installs=*/true));
  StringMap environment = Activated(folder);
  if (environment.try_emplace("PYTHONUSERBASE", folder + "/user").second) {
    environment["PATH"] = Format("{}/user/bin:{}", folder, environment["PATH"]);
  }
  return Exec({arguments.begin() + 2, arguments.end()}, environment);
}

}  // namespace shunter::executor
