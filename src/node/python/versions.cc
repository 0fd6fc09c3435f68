#include "node/python/versions.h"

#include <fcntl.h>

#include <algorithm>

#include "base/file.h"
#include "base/process.h"
#include "node/wrapped_command.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_version_lister_begin[], embedded_version_lister_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::node {
namespace {

bool NamesPython(std::string_view word) {
  const std::string name = BaseName(word);
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.", 6) == std::string::npos;
}

// The Python that runs `command`, or "" if none is known to.
std::string InterpreterOf(const Strings& command, const supervisor::ReplicaPlan& plan) {
  constexpr size_t kLongestFirstLine = 256;
  // A tool such as Poetry is written in one Python, and its `run` starts another.
  if (command.empty() || (command.size() > 1 && command[1] == "run")) return "";
  const bool is_relative = Contains(command[0], "/") && !command[0].starts_with('/');
  const auto path =
      FindProgram(is_relative ? JoinPath(plan.working_folder, command[0]) : command[0],
                  Lookup(plan.environment, "PATH"));
  if (!path) return "";
  if (NamesPython(command[0])) return command[0];
  const StatusOr<Fd> file = Open(*path, O_RDONLY);
  const std::string start = file.ok() ? ReadAt(file->Get(), 0, kLongestFirstLine).value_or("") : "";
  std::string_view first_line = Cut(start, "\n").first;
  if (!ConsumePrefix(first_line, "#!")) return "";
  const Strings words = Split(first_line, ' ');
  const auto python = std::ranges::find_if(words, NamesPython);
  return python == words.end() ? "" : *python;
}

}  // namespace

std::string VersionsFileOf(std::string_view log_file) {
  return Format("{}.versions", log_file.substr(0, log_file.rfind('.')));
}

void PlanVersionsFile(const std::string& program, supervisor::ReplicaPlan& plan) {
  if (!plan.primary_status_file.empty()) return;
  // A pipeline has many short tasks. Only one with a folder for a model is worth the wait.
  if (plan.environment.contains("VERTEX_AI_PIPELINES_RUN_LABELS") &&
      !plan.environment.contains("AIP_MODEL_DIR"))
    return;
  // It comes after the other wrappers, one of which may make the job's environment.
  auto own = plan.command.begin();
  while (own != plan.command.end() && *own == program)
    own = std::find(own, plan.command.end(), "--") + 1;
  // With --torchrun, the user's command follows this last word of the launcher of its processes.
  const auto launcher_end = std::find(own, plan.command.end(), "--supervised");
  const std::string python = InterpreterOf(
      {launcher_end == plan.command.end() ? own : launcher_end + 1, plan.command.end()}, plan);
  if (python.empty()) return;
  const Strings call = Wrap({program, "versions", VersionsFileOf(plan.log_file), python}, {});
  plan.command.insert(own, call.begin(), call.end());
}

Status ExecAfterListingVersions(const Strings& arguments) {
  constexpr int kCommand = 3;
  if (arguments.size() <= kCommand) return InvalidArgument("There is no command to run.");
  const std::string lister(embedded_version_lister_begin, embedded_version_lister_end);
  // A job is not worth failing for this record, and a broken Python will speak for itself.
  if (const StatusOr<Fd> file = Open(arguments[0], O_WRONLY | O_CREAT | O_TRUNC); file.ok()) {
    const auto pid = Spawn({.command = {arguments[1], "-c", lister}, .fds = {-1, file->Get(), -1}});
    if (pid.ok()) WaitForExit(*pid);
  }
  return Exec({arguments.begin() + kCommand, arguments.end()}, CurrentEnvironment());
}

}  // namespace shunter::node
