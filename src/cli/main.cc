#include <algorithm>
#include <csignal>

#include "cli/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

void Declare(const Command& top, CommonFlags& flags) {
  top.Add("--state", flags.state, "The state folder (SHUNTER_STATE)", "DIR");
  top.Add("--target", flags.target, "Where jobs run: local", "NAME");
  top.Add("--project", flags.project, "The project (default local-project)", "ID");
  top.Add("--region", flags.region, "The region (default us-central1)", "NAME");
  top.Add("--json", flags.json, "Print results as JSON");
  top.Add("-y,--yes", flags.yes, "Ask no questions");
  top.Add("--dry-run", flags.dry_run, "Show what would be done, and do nothing");
  AddRunCommands(top);
  AddCheckCommand(top);
  AddShellCommands(top);
  AddJobsCommands(top);
  AddTrialsCommand(top);
  AddStorageCommands(top);
  AddServiceCommands(top);
  AddReduceCommand(top);
  AddDoctorCommand(top);
}

StatusOr<int> Run(Strings words) {
  CommonFlags flags;
  const auto separator = std::ranges::find(words, "--");
  if (separator != words.end()) flags.command.emplace(separator + 1, words.end());
  words.erase(separator, words.end());

  ASSIGN_OR_RETURN(const Runner runner,
                   ParseCommandLine(words, [&](const Command& top) { Declare(top, flags); }));
  if (!runner) return kExitSuccess;
  if (flags.target != "local") {
    return InvalidArgument("There is no target {}. This version has only \"local\".",
                           Quoted(flags.target));
  }
  Context context(std::move(flags));
  return runner(context);
}

}  // namespace
}  // namespace shunter::cli

int main(int argc, char** argv) {
  using namespace shunter::cli;  // NOLINT(google-build-using-namespace)
  std::signal(SIGPIPE, SIG_IGN);
  const shunter::StatusOr<int> exit_status = Run({argv + 1, argv + argc});
  if (exit_status.ok()) return *exit_status;
  if (ReaderHasGone()) return 128 + SIGPIPE;
  Failure(shunter::MessageOf(exit_status.status()));
  return absl::IsInvalidArgument(exit_status.status()) ? kExitRefused : kExitFailure;
}
