#include "node/python/task_python.h"

#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "node/colon_free_path.h"
#include "node/python/package_cache.h"
#include "node/wrapped_command.h"

namespace shunter::node {
namespace {

struct TaskEnvironment {
  MachinePython python;
  std::string folder;
};

bool Mentions(const Strings& command, std::string_view pattern) {
  return MatchesWildcard(Join(command, " "), pattern);
}

void Tell(const std::string& text) {
  WriteAll(STDERR_FILENO, Format("shunter: {}\n", text)).IgnoreError();
}

// On PATH, or among those that pyenv or uv has installed.
std::optional<MachinePython> FindPythonOf(const std::string& version) {
  const std::string name = "python" + version;
  Strings programs;
  Strings prefixes =
      PathsIn(GetEnv("HOME") + "/.local/share/uv/python", "cpython-" + version + ".");
  if (const auto path = FindProgram(name, GetEnv("PATH"))) {
    // pyenv's shim runs only a version that has been selected.
    if (BaseName(ParentOf(*path)) == "shims") {
      const Strings more = PathsIn(ParentOf(ParentOf(*path)) + "/versions", version + ".");
      prefixes.insert(prefixes.begin(), more.rbegin(), more.rend());
    } else {
      programs.push_back(*path);
    }
  }
  for (const std::string& prefix : prefixes) programs.push_back(Format("{}/bin/{}", prefix, name));
  for (const std::string& program : programs) {
    StatusOr<MachinePython> python = MachinePython::Find(program);
    if (python.ok() && python->library_name == name) return *std::move(python);
  }
  return std::nullopt;
}

// Nothing if the machine lacks that Python, or the task's packages cannot be had for it, as when
// only `python3` has them and no index is in reach.
std::optional<TaskEnvironment> OnImagesVersion(const std::string& version, const std::string& cache,
                                               const Requirements& requirements,
                                               const Strings& command) {
  const std::string failure =
      Format("{}/{:.16}.failed", cache, Sha256(version + DumpJson(requirements.installs)));
  // It is tried once in a run, since pip takes long to give up.
  if (ReadFile(failure).value_or("") == requirements.run) return std::nullopt;
  const std::optional<MachinePython> python = FindPythonOf(version);
  if (!python) return std::nullopt;
  const bool lacks_executor = requirements.installs.empty() &&
                              Mentions(command, "*-m kfp.dsl.executor_main*") &&
                              !Contains(" " + python->installed, " kfp-");
  if (lacks_executor) return std::nullopt;
  StatusOr<std::string> folder = EnsureInstalled(*python, cache, requirements);
  if (folder.ok()) return TaskEnvironment{.python = *python, .folder = *std::move(folder)};
  Tell(Format("Python {} cannot be used. {}", version, MessageOf(folder.status())));
  WriteFile(failure, requirements.run).IgnoreError();
  return std::nullopt;
}

// Says it in the log of one task of the run, or of a few that start together.
void TellOfOtherVersion(const std::string& version, const TaskEnvironment& environment,
                        const std::string& run) {
  const std::string mark = Format("{}/told-of-{}", environment.folder, version);
  if (ReadFile(mark).value_or("") == run) return;
  WriteFile(mark, run).IgnoreError();
  Tell(Format("The image has Python {}, and the task runs on this machine's {}.", version,
              Cut(environment.python.version, " ").first));
}

StatusOr<TaskEnvironment> EnvironmentFor(const std::string& version, const std::string& cache,
                                         const Requirements& requirements, const Strings& command) {
  ASSIGN_OR_RETURN(MachinePython python, MachinePython::FindQuickly());
  const bool is_other = !version.empty() && python.library_name != "python" + version;
  if (is_other) {
    if (auto found = OnImagesVersion(version, cache, requirements, command))
      return *std::move(found);
  }
  ASSIGN_OR_RETURN(std::string folder, EnsureInstalled(python, cache, requirements));
  TaskEnvironment environment{.python = std::move(python), .folder = std::move(folder)};
  if (is_other) TellOfOtherVersion(version, environment, requirements.run);
  return environment;
}

}  // namespace

Strings InTaskPython(const std::string& program, const PackageFolders& folders,
                     const PythonSetup& setup, const Strings& command) {
  Strings words = {program,         "task-python", folders.cache,
                   folders.scratch, setup.run,     setup.version};
  for (const Strings& install : setup.installs) {
    words.push_back(std::to_string(install.size()));
    words.insert(words.end(), install.begin(), install.end());
  }
  return Wrap(words, command);
}

Status ExecInTaskPython(const Strings& arguments) {
  constexpr int kFixedWords = 4;
  const auto separator = std::ranges::find(arguments, "--");
  if (separator - arguments.begin() < kFixedWords || arguments.end() - separator < 2)
    return InvalidArgument("There is no command to run.");
  const PackageFolders folders{.cache = arguments[0], .scratch = arguments[1]};
  const Strings command(separator + 1, arguments.end());
  Requirements requirements{.takes_user_installs = Mentions(command, "*pip*install*--user*"),
                            .run = arguments[2]};
  for (auto word = arguments.begin() + kFixedWords; word < separator;) {
    const int64_t count = std::clamp<int64_t>(ParseInt(*word).value_or(0), 0, separator - word - 1);
    requirements.installs.emplace_back(word + 1, word + 1 + count);
    word += 1 + count;
  }

  ASSIGN_OR_RETURN(const std::string cache, ColonFreePath(folders.cache));
  ASSIGN_OR_RETURN(const TaskEnvironment shared,
                   EnvironmentFor(arguments[3], cache, requirements, command));
  ASSIGN_OR_RETURN(const std::string environment,
                   ForThisReplica(shared.python, {shared.folder}, folders, CanProtect(folders)));
  StringMap variables = Activated(environment);
  if (requirements.takes_user_installs)
    RETURN_IF_ERROR(KeepUserInstallsIn(folders.scratch + ".user", variables));
  return Exec(command, variables);
}

}  // namespace shunter::node
