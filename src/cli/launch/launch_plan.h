#pragma once

#include <optional>
#include <string>

#include "cli/context.h"
#include "cli/flags/recipe_flags.h"
#include "client/launcher/code.h"
#include "client/launcher/inputs.h"

namespace shunter::cli {

// The flags about code, which `run` and `build` share.
void DeclareCodeFlags(const Command& command, launcher::CodeOptions& code);

// All that `run` and `submit` are told of a job.
struct LaunchFlags {
  Status DeclareOn(const Command& command);
  // Only those about code and staged files.
  void DeclareFilesOn(const Command& command);

  // At most one: a job file, a script or a folder.
  Strings sources;
  std::string job_file;
  launcher::CodeOptions code;
  Strings staged;
  std::string staging;
  std::string recipe_name;
  std::optional<launcher::Recipe> recipe;
  RecipeFlags of_recipe;
  JobFlags job;
  // If set, what follows `--` is not a command. These go to the code, or to the image's entry
  // point.
  std::optional<Strings> trainer_flags;
};

struct LaunchPlan {
  // Checked: its mistakes are in it.
  spec::JobDraft draft;
  // What to call the place of those.
  std::string source;
  launcher::Inputs inputs;
};

// The gs:// folder where packages and output go by default.
StatusOr<std::string> StagingFolder(Context& context, const LaunchFlags& flags);

// Reads files and calls no service. `now` is the time that a recipe puts in its names.
StatusOr<LaunchPlan> PlanLaunch(Context& context, const LaunchFlags& flags, Nanos now);

}  // namespace shunter::cli
