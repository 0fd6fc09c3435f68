#include "node/python/requirement_installs.h"

#include <algorithm>

#include "base/process.h"
#include "node/python/virtual_environment.h"

namespace shunter::node {
namespace {

Strings Followed(Strings command, const Strings& arguments) {
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

bool SucceedsSilently(const Strings& command, const StringMap& environment) {
  const auto run = Capture({.command = command, .environment = environment, .working_folder = "/"});
  return run.ok() && run->exit_code == 0;
}

// uv reads none of pip's settings, and so would look for a private package on PyPI. Those that do
// not decide what is installed are no obstacle.
bool CanUseUv(const StringMap& environment) {
  if (!FindProgram("uv", Lookup(environment, "PATH"))) return false;
  const auto settings = Capture({.command = {"python3", "-m", "pip", "config", "list"},
                                 .environment = environment,
                                 .working_folder = "/"});
  const Strings harmless = {"",
                            "cache-dir",
                            "cert",
                            "config-file",
                            "disable-pip-version-check",
                            "no-cache-dir",
                            "retries",
                            "root-user-action",
                            "timeout",
                            "user"};
  return settings.ok() && settings->exit_code == 0 &&
         std::ranges::all_of(Split(settings->output, '\n'), [&](std::string_view line) {
           const std::string_view name = Cut(line, "=").first;
           return std::ranges::count(harmless, name.substr(name.rfind('.') + 1)) > 0;
         });
}

}  // namespace

Status InstallRequirements(const std::vector<Strings>& installs, const StringMap& environment) {
  const Strings pip = {"python3", "-m", "pip", "install", "--quiet", "--no-warn-script-location"};
  const Strings uv = {"uv",
                      "pip",
                      "install",
                      "--no-config",
                      "--compile-bytecode",
                      "--index-strategy=unsafe-best-match",
                      "--python=" + Lookup(environment, "VIRTUAL_ENV")};
  const bool can_use_uv = CanUseUv(environment);
  for (const Strings& arguments : installs) {
    // Only pip sees what the machine has already. If uv fails, pip's error is the one users know.
    if (can_use_uv &&
        (SucceedsSilently(Followed(Followed(pip, {"--no-index"}), arguments), environment) ||
         SucceedsSilently(Followed(uv, arguments), environment)))
      continue;
    if (!RunLogged(Followed(pip, arguments), environment).ok()) {
      return FailedPrecondition(
          "Cannot install the task's packages. pip has given the reason above.");
    }
  }
  return OkStatus();
}

}  // namespace shunter::node
