#include "services/jobs/task_command.h"

#include "base/crypto.h"
#include "services/jobs/pip_preamble.h"

namespace shunter::jobs {
namespace {

// Kubeflow's script writes a component's function to a new folder in /tmp, and never removes it.
void KeepSourceWithAttempt(node::Replica& replica) {
  constexpr std::string_view kFirstLine = "program_path=$(mktemp -d)\n";
  constexpr size_t kScript = 2;
  if (replica.command.size() <= kScript || !replica.command[kScript].starts_with(kFirstLine))
    return;
  replica.command[kScript].replace(0, kFirstLine.size(),
                                   "program_path=$(mktemp -d -p \"$SHUNTER_TASK_FILES\")\n");
  replica.environment["SHUNTER_TASK_FILES"] = node::FilesFolder();
}

// Scripts for BusyBox use `[[`, `source` and pipefail, which bash has and Debian's sh lacks.
void PreferBash(Strings& command) {
  if (command.empty() || (command[0] != "sh" && command[0] != "/bin/sh")) return;
  command.insert(command.begin(), {"sh", "-c", R"sh(exec "$(command -v bash || echo sh)" "$@")sh"});
}

}  // namespace

void FitTaskToMachine(const vertex::WorkerPoolSpec& pool, const Software& software,
                      node::Replica& replica) {
  std::optional<PipPreamble> preamble = PipPreamble::Of(replica.command);
  if (preamble || (software.stock && software.stock->has_python)) {
    replica.python = {.run = Sha256(spec::VariableOf(pool, spec::kRunLabelsVariable)),
                      .version = software.stock ? software.stock->python_version : ""};
  }
  if (preamble) {
    replica.python.installs = std::move(preamble->installs);
    replica.command = std::move(preamble->command);
  }
  KeepSourceWithAttempt(replica);
  if (software.stock && software.stock->has_ash) PreferBash(replica.command);
}

}  // namespace shunter::jobs
