#include <unistd.h>

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

Status ListRecipes(bool json) {
  std::vector<Strings> rows = {{"NAME", "DOES"}};
  Json all = Json::array();
  for (const std::string& name : launcher::RecipeNames()) {
    const StatusOr<launcher::Recipe> recipe = launcher::Recipe::Load(name);
    rows.push_back(
        {name, recipe.ok() ? recipe->description : "It has mistakes; name it to see them."});
    all.push_back({{"name", name}, {"description", rows.back()[1]}});
  }
  if (json) return Print(DumpJson(all, 2));
  RETURN_IF_ERROR(PrintTable(rows));
  Notice(Format("`shunter run --recipe NAME --help` shows one's flags. Your own go in {}.",
                launcher::UserRecipeFolder()));
  return OkStatus();
}

}  // namespace

void AddRecipesCommand(const Command& top) {
  const Command command = top.Subcommand("recipes", "List the recipes, or print one to copy");
  auto names = std::make_shared<Strings>();
  command.Optional("NAME", *names, "A recipe");
  command.Runs([names](Context& context) -> StatusOr<int> {
    if (names->empty()) RETURN_IF_ERROR(ListRecipes(context.Flags().json));
    for (const std::string& name : *names) {
      ASSIGN_OR_RETURN(const launcher::Recipe recipe, launcher::Recipe::Load(name));
      RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, recipe.text));
    }
    return kExitSuccess;
  });
}

}  // namespace shunter::cli
