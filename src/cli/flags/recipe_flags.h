#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/flags/job_flags.h"
#include "client/launcher/recipe.h"

namespace shunter::cli {

// The recipe that `--recipe` names among `words`, if it is there. It is read before the command
// line is parsed, since it adds flags.
StatusOr<std::optional<launcher::Recipe>> RecipeNamedIn(const Strings& words);

// The values given for a recipe's own flags.
class RecipeFlags {
 public:
  // INVALID_ARGUMENT if the recipe takes a name that the command has already.
  Status DeclareOn(const Command& command, const launcher::Recipe& recipe);
  launcher::Values Given() const;

 private:
  launcher::Values values_;
  std::map<std::string, bool> switches_;
};

// shunter's own flags as a recipe's variables, and the other way.
launcher::Values ValuesOf(JobFlags flags);
Status Override(const launcher::Values& values, JobFlags& flags);

}  // namespace shunter::cli
