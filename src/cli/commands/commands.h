#pragma once

#include "cli/command_line.h"
#include "client/launcher/recipe.h"

// Each adds its commands to `shunter`, and lives in a file of its own.
namespace shunter::cli {

void AddRunCommands(const Command& top, const std::optional<launcher::Recipe>& recipe);
void AddRecipesCommand(const Command& top);
void AddBuildCommand(const Command& top);
void AddConvertCommand(const Command& top);
void AddMountCommand(const Command& top);
void AddCheckCommand(const Command& top);
void AddShellCommands(const Command& top);
void AddJobsCommands(const Command& top);
inline constexpr const char* kJobHelp = "A job's id, resource name or display name";
void AddJobLogsCommand(const Command& jobs);
void AddJobRerunCommands(const Command& jobs);
void AddJobShellCommand(const Command& jobs);
void AddQueueCommand(const Command& top);
void AddSchedulesCommands(const Command& top);
void AddTrialsCommand(const Command& top);
void AddNasCommands(const Command& top);
void AddExperimentsCommands(const Command& top);
void AddModelsCommands(const Command& top);
void AddConsoleCommand(const Command& top);
void AddTensorBoardCommand(const Command& top);
void AddStorageCommands(const Command& top);
void AddServiceCommands(const Command& top);
void AddUpkeepCommands(const Command& top);
void AddInstallCommands(const Command& top);
void AddTeamCommands(const Command& top);
void AddMachineCommands(const Command& top);
void AddReduceCommand(const Command& top);
void AddDoctorCommand(const Command& top);

// Where the target's console shows the job `name`, or all jobs if that is empty. If it `signs_in`,
// it ends in a ticket that does so once.
StatusOr<std::string> ConsoleLinkOf(Context& context, const std::string& name, bool signs_in);

}  // namespace shunter::cli
