#include "node/python/package_cache.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/crypto.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "node/gang.h"
#include "node/python/python_environment.h"
#include "node/python/requirement_installs.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_inspector_begin[], embedded_inspector_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::node {
namespace {

// Files and folders in an environment. It is whole once the first is there.
constexpr const char* kReady = "/ready";
constexpr const char* kOwnCode = "/code";
// The state of its requirements that can move, when it was made and when it was last checked.
constexpr const char* kFirstSources = "/sources";
constexpr const char* kLatestSources = "/latest-sources";
// The run of the task that last made or checked it.
constexpr const char* kLastRun = "/last-run";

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
  return std::ranges::any_of(std::array{kCodePackage, kRequirementsPackage, kLockPackage},
                             [&](auto name) { return BaseName(package).starts_with(name); });
}

// pip would unpack it whole, and fill the disk that the store is on.
Status CheckExpansion(const MachinePython& python, const std::string& package) {
  constexpr uintmax_t kAlwaysAllowed = uintmax_t{1} << 30U;
  constexpr uintmax_t kLargestRatio = 100;
  constexpr int kMaxFiles = 200'000;
  std::error_code unknown;
  const uintmax_t size = std::filesystem::file_size(package, unknown);
  // Deflate packs 1,032 to 1 at best, so the launcher's small packages need not wait for Python.
  if (unknown || (IsLaunchers(package) && size * 1032 < kAlwaysAllowed)) return OkStatus();
  const uintmax_t most_bytes = std::max(kAlwaysAllowed, kLargestRatio * size);
  ASSIGN_OR_RETURN(
      const Captured run,
      Capture({.command = {python.executable, "-I", "-c", std::string(kMeasureArchive), package,
                           std::to_string(most_bytes), std::to_string(kMaxFiles)},
               .working_folder = "/"}));
  if (run.exit_code != 3 && run.exit_code != 4) return OkStatus();
  return InvalidArgument(
      "The package {} {}, which is the limit. Keep data in a bucket, and only code in the package.",
      package,
      run.exit_code == 3 ? Format("unpacks to over 1 GiB and over {} times its size", kLargestRatio)
                         : Format("has over {} files", kMaxFiles));
}

// Vertex's two steps: the package itself whatever is installed, then what it requires.
Status Install(const std::string& package, const StringMap& environment, bool isolate_build,
               int errors) {
  Strings pip = {"python3", "-m", "pip", "install", package};
  if (!isolate_build) pip.emplace_back("--no-build-isolation");
  // The launcher's own are never on the machine already, and its code changes with every run.
  if (BaseName(package).starts_with(kCodePackage) || BaseName(package).starts_with(kLockPackage))
    pip.insert(pip.end(), {"--quiet", "--no-cache-dir"});
  if (IsLaunchers(package)) return RunLogged(pip, environment, errors);
  Strings alone = pip;
  alone.insert(alone.end(), {"--upgrade", "--force-reinstall", "--no-deps"});
  RETURN_IF_ERROR(RunLogged(alone, environment, errors));
  return RunLogged(pip, environment, errors);
}

// The first try builds with the machine's own tools, which needs no network. The second lets pip
// fetch the build tools that the package asks for. The first one's errors are shown only if they
// matter: most often they say no more than that such a tool is missing.
Status InstallEitherWay(const MachinePython& python, const std::string& package,
                        const StringMap& environment) {
  const Fd errors(memfd_create("errors", MFD_CLOEXEC));
  if (!errors.IsOpen()) return SystemError("Cannot keep pip's errors");
  const bool is_done = Install(package, environment, !python.has_setuptools, errors.Get()).ok();
  Status again = is_done ? OkStatus() : Install(package, environment, true, STDERR_FILENO);
  ASSIGN_OR_RETURN(const std::string said, ReadAt(errors.Get(), 0, size_t{1} << 20U));
  if (is_done || (!again.ok() && !Contains(said, "BackendUnavailable")))
    RETURN_IF_ERROR(WriteAll(STDERR_FILENO, said));
  if (again.ok()) return again;
  return FailedPrecondition("Cannot install {}: {}", package, MessageOf(again));
}

// The code is installed after every edit, and uv is several times as fast as pip. It needs nothing
// else, which matters because uv does not see the machine's packages.
Status InstallCodeByUv(const std::string& package, const StringMap& environment) {
  return RunLogged({"uv", "pip", "install", "--quiet", "--no-config", "--no-cache", "--offline",
                    "--no-deps", "--no-build-isolation", "--compile-bytecode",
                    "--python=" + Lookup(environment, "VIRTUAL_ENV"), package},
                   environment);
}

Status InstallPins(const StringMap& environment) {
  Status installed = RunLogged({"python3", "-m", std::string(kLockPackage)}, environment);
  if (installed.ok()) return installed;
  return FailedPrecondition(
      "Cannot install the versions that the project's lock file or hashes ask for. The reason is "
      "above.");
}

Strings InspectCommand(const MachinePython& python, const char* mode, const std::string& folder) {
  return {python.executable,
          "-I",
          "-S",
          "-c",
          std::string(embedded_inspector_begin, embedded_inspector_end),
          mode,
          python.SiteOf(folder),
          folder + kOwnCode};
}

// Its output is empty if no requirement can move. It fails if a source cannot be reached.
Captured InspectSources(const MachinePython& python, const std::string& folder,
                        const Strings& requested) {
  Strings command = InspectCommand(python, "sources", folder);
  command.insert(command.end(), requested.begin(), requested.end());
  return Capture({.command = command, .working_folder = "/"}).value_or(Captured{.exit_code = 1});
}

Status RecordSources(const MachinePython& python, const std::string& folder,
                     const Strings& requested = {}) {
  // A failure's text could name an index with its password.
  const Captured sources = InspectSources(python, folder, requested);
  return WriteFile(folder + kFirstSources, sources.exit_code == 0 ? sources.output : "unknown");
}

Status InstallAll(MachinePython python, const std::string& base, const std::string& folder,
                  std::span<const std::string> packages) {
  for (const std::string& package : packages) RETURN_IF_ERROR(CheckExpansion(python, package));
  if (!base.empty()) python.sites.insert(python.sites.begin(), python.SiteOf(base));
  RETURN_IF_ERROR(MakeEnvironment(python, folder, /*takes_user_installs=*/false));
  if (!base.empty()) RETURN_IF_ERROR(TakeOverPrograms(base, folder));
  StringMap environment = Activated(folder);
  // The build of the lock would install the pins, as it must on Vertex, but would hide the output.
  environment["SHUNTER_INSTALLS_LOCK"] = "1";
  const bool has_uv = FindProgram("uv", environment["PATH"]).has_value();
  for (const std::string& package : packages) {
    RETURN_IF_ERROR(has_uv && BaseName(package).starts_with(kCodePackage)
                        ? InstallCodeByUv(package, environment)
                        : InstallEitherWay(python, package, environment));
    if (BaseName(package).starts_with(kLockPackage)) RETURN_IF_ERROR(InstallPins(environment));
  }
  // Loose files require nothing, and lie in a folder of their own already.
  if (packages.size() == 1 && BaseName(packages[0]).starts_with(kCodePackage)) return OkStatus();
  // Either gives the job's working folder what a build has made of its own code.
  RETURN_IF_ERROR(RunLogged(Exists(python.SiteOf(folder) + "/shunter_built.py")
                                ? Strings{"python3", "-m", "shunter_built"}
                                : InspectCommand(python, "code", folder),
                            environment));
  return RecordSources(python, folder);
}

// All that decides what pip would install, apart from what changes behind a URL.
StatusOr<std::string> KeyOf(const MachinePython& python, const std::string& base,
                            std::span<const std::string> packages) {
  Strings facts = {python.executable, python.version, python.installed, Join(python.sites, ":"),
                   base};
  for (const char* name :
       {kImageDigestVariable, "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS",
        "PIP_NO_INDEX", "PIP_PRE", "PIP_NO_BINARY", "PIP_ONLY_BINARY"})
    facts.push_back(GetEnv(name));
  for (const std::string& file : Strings{"/etc/pip.conf", GetEnv("HOME") + "/.pip/pip.conf",
                                         GetEnv("HOME") + "/.config/pip/pip.conf",
                                         GetEnv("PIP_CONFIG_FILE"), GetEnv("PIP_CONSTRAINT")})
    facts.push_back(ReadFile(file).value_or(""));
  for (const std::string& package : packages) {
    if (!Exists(package)) {
      return NotFound("The package {} does not exist. Upload it, or correct packageUris.", package);
    }
    ASSIGN_OR_RETURN(facts.emplace_back(), Sha256OfFile(package));
  }
  return Join(facts, {"\0", 1});
}

// How to make an environment, and to tell whether one that was made is still right.
struct Recipe {
  std::string key;
  std::function<Status(const std::string& folder)> install;
  // As in Requirements, with the arguments of all installs in a row.
  Strings requested;
  std::string run;
};

// Says whether it had to make the environment.
StatusOr<bool> EnsureMade(const Recipe& recipe, const std::string& folder) {
  RETURN_IF_ERROR(MakeFolders(ParentOf(folder)));
  ASSIGN_OR_RETURN(const Fd lock, WaitForLock(folder + ".lock"));
  const bool is_new = !Exists(folder + kReady);
  if (is_new) {
    RETURN_IF_ERROR(recipe.install(folder));
    RETURN_IF_ERROR(WriteFile(folder + kLastRun, recipe.run));
    // Or a power loss could leave it ready with empty modules, which run and do nothing.
    RETURN_IF_ERROR(SyncTree(folder));
    RETURN_IF_ERROR(WriteFile(folder + kReady, ""));
  }
  RETURN_IF_ERROR(WriteFile(Format("{}/{}", folder, kUsedMark), ""));
  return is_new;
}

// Empty unless a requirement has moved since the environment was made. When a source cannot be
// reached, the last answer stands, so that a job that ran before runs offline too.
StatusOr<std::string> MovedSourcesOf(const MachinePython& python, const Recipe& recipe,
                                     const std::string& folder) {
  const std::string first = ReadFile(folder + kFirstSources).value_or("");
  if (first.empty()) return "";
  const bool is_checked =
      !recipe.run.empty() && ReadFile(folder + kLastRun).value_or("") == recipe.run;
  const Captured now =
      is_checked ? Captured{.exit_code = 1} : InspectSources(python, folder, recipe.requested);
  ASSIGN_OR_RETURN(const Fd lock, WaitForLock(folder + ".lock"));
  std::string latest = ReadFile(folder + kLatestSources).value_or(first);
  if (now.exit_code == 0 && now.output != latest) {
    latest = now.output;
    RETURN_IF_ERROR(ReplaceFile(folder + kLatestSources, latest, Durability::kSurvivesPowerLoss));
  }
  if (!is_checked) RETURN_IF_ERROR(WriteFile(folder + kLastRun, recipe.run));
  return latest == first ? "" : latest;
}

StatusOr<std::string> EnsureCurrent(const MachinePython& python, const std::string& cache,
                                    const Recipe& recipe) {
  // Only the first environment of a key can tell which requirements there are to check.
  std::string folder = Format("{}/{:.16}", cache, Sha256(recipe.key));
  ASSIGN_OR_RETURN(const bool is_new, EnsureMade(recipe, folder));
  if (is_new) return folder;
  ASSIGN_OR_RETURN(const std::string moved, MovedSourcesOf(python, recipe, folder));
  if (moved.empty()) return folder;
  folder = Format("{}/{:.16}", cache, Sha256(recipe.key + moved));
  RETURN_IF_ERROR(EnsureMade(recipe, folder).status());
  return folder;
}

}  // namespace

StatusOr<std::string> EnsureInstalled(const MachinePython& python, const std::string& cache,
                                      const std::string& base,
                                      std::span<const std::string> packages) {
  if (packages.empty()) return base;
  ASSIGN_OR_RETURN(const std::string key, KeyOf(python, base, packages));
  const auto install = [&](const std::string& folder) {
    return InstallAll(python, base, folder, packages);
  };
  return EnsureCurrent(python, cache, {.key = key, .install = install});
}

StatusOr<std::string> EnsureInstalled(const MachinePython& python, const std::string& cache,
                                      const Requirements& requirements) {
  ASSIGN_OR_RETURN(const std::string key, KeyOf(python, "", {}));
  Recipe recipe{.key = Format("{}{}{}", key, DumpJson(requirements.installs),
                              requirements.takes_user_installs),
                .run = requirements.run};
  for (const Strings& install : requirements.installs)
    recipe.requested.insert(recipe.requested.end(), install.begin(), install.end());
  recipe.install = [&](const std::string& folder) {
    RETURN_IF_ERROR(MakeEnvironment(python, folder, requirements.takes_user_installs));
    if (requirements.installs.empty()) return OkStatus();
    RETURN_IF_ERROR(InstallRequirements(requirements.installs, Activated(folder)));
    return RecordSources(python, folder, recipe.requested);
  };
  return EnsureCurrent(python, cache, recipe);
}

Strings CodeFoldersOf(const MachinePython& python, const std::string& environment,
                      std::string_view module) {
  const auto has_module = [top = Cut(module, ".").first](const std::string& folder) {
    return Exists(Format("{}/{}", folder, top)) || Exists(Format("{}/{}.py", folder, top));
  };
  Strings folders;
  const std::string loose = Format("{}/{}", python.SiteOf(environment), kCodePackage);
  if (IsFolder(loose)) folders.push_back(loose);
  if (has_module(loose)) return folders;
  for (const std::string& name : ListFolder(environment + kOwnCode).value_or(Strings())) {
    const std::string package = Format("{}{}/{}", environment, kOwnCode, name);
    if (has_module(package)) folders.push_back(package);
  }
  return folders;
}

}  // namespace shunter::node
