#include <algorithm>
#include <csignal>

#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/flags/recipe_flags.h"
#include "cli/terminal.h"
#include "client/logins.h"

namespace shunter::cli {
namespace {

void Declare(const Command& top, CommonFlags& flags,
             const std::optional<launcher::Recipe>& recipe) {
  top.Add("--state", flags.state, "The state folder (SHUNTER_STATE)", "DIR");
  top.Add("--target", flags.target, "Where jobs run (default local, or SHUNTER_TARGET)",
          "local|vertex|LOGIN");
  top.Add("--project", flags.project, "The project (default local-project, or gcloud's for vertex)",
          "ID");
  top.Add("--region", flags.region, "The region (default us-central1, or gcloud's for vertex)",
          "NAME");
  top.Add("--json", flags.json, "Print results as JSON");
  top.Add("-y,--yes", flags.yes, "Ask no questions");
  top.Add("--dry-run", flags.dry_run, "Show what would be done, and do nothing");
  AddRunCommands(top, recipe);
  AddCheckCommand(top);
  AddBuildCommand(top);
  AddConvertCommand(top);
  AddRecipesCommand(top);
  AddShellCommands(top);
  AddJobsCommands(top);
  AddQueueCommand(top);
  AddSchedulesCommands(top);
  AddTrialsCommand(top);
  AddNasCommands(top);
  AddExperimentsCommands(top);
  AddModelsCommands(top);
  AddConsoleCommand(top);
  AddTensorBoardCommand(top);
  AddStorageCommands(top);
  AddServiceCommands(top);
  AddUpkeepCommands(top);
  AddTeamCommands(top);
  AddMachineCommands(top);
  AddReduceCommand(top);
  AddDoctorCommand(top);
  AddMountCommand(top);
  AddInstallCommands(top);
}

StatusOr<int> Run(Strings words) {
  CommonFlags flags;
  if (std::string target = GetEnv("SHUNTER_TARGET"); !target.empty())
    flags.target = std::move(target);
  const auto separator = std::ranges::find(words, "--");
  if (separator != words.end()) flags.command.emplace(separator + 1, words.end());
  words.erase(separator, words.end());

  ASSIGN_OR_RETURN(const auto recipe, RecipeNamedIn(words));
  ASSIGN_OR_RETURN(const Runner runner, ParseCommandLine(words, [&](const Command& top) {
                     Declare(top, flags, recipe);
                   }));
  if (!runner) return kExitSuccess;
  if (flags.target != "local" && flags.target != "vertex") {
    Strings targets = client::LoginNames();
    targets.insert(targets.begin(), {"local", "vertex"});
    if (std::ranges::count(targets, flags.target) == 0) {
      return InvalidArgument("There is no target {}. Choose {}; `shunter login` adds others.",
                             Quoted(flags.target), JoinAlternatives(targets));
    }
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
