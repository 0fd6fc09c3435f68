#include "cli/flags/recipe_flags.h"

namespace shunter::cli {
namespace {

void ForEachFlag(JobFlags& flags, const auto& visit) {
  visit("name", flags.name);
  visit("workers", flags.workers);
  visit("reducers", flags.reducers);
  visit("machine-type", flags.machine_type);
  visit("accelerator", flags.accelerator);
  visit("image", flags.image);
  visit("output", flags.output);
  visit("env", flags.env);
  visit("tune", flags.tune.parameters);
  visit("maximize", flags.tune.maximized);
  visit("minimize", flags.tune.minimized);
  visit("trials", flags.tune.trials);
  visit("parallel", flags.tune.parallel);
}

Strings Get(const Strings& flag) { return flag; }
Strings Get(const std::string& flag) { return flag.empty() ? Strings() : Strings{flag}; }
Strings Get(const std::optional<int64_t>& flag) { return Get(flag ? std::to_string(*flag) : ""); }

// Each says whether the values suit the flag.
bool Set(const Strings& values, Strings& flag) {
  flag = values;
  return true;
}

bool Set(const Strings& values, std::string& flag) {
  flag = Join(values, "");
  return values.size() <= 1;
}

bool Set(const Strings& values, std::optional<int64_t>& flag) {
  flag = ParseInt(Join(values, ","));
  return values.empty() || (flag >= 0 && flag <= INT32_MAX);
}

}  // namespace

StatusOr<std::optional<launcher::Recipe>> RecipeNamedIn(const Strings& words) {
  std::optional<std::string> name;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--recipe" && i + 1 < words.size()) name = words[i + 1];
    if (words[i].starts_with("--recipe=")) name = Cut(words[i], "=").second;
  }
  if (!name) return std::nullopt;
  ASSIGN_OR_RETURN(launcher::Recipe recipe, launcher::Recipe::Load(*name));
  return recipe;
}

Status RecipeFlags::DeclareOn(const Command& command, const launcher::Recipe& recipe) {
  const Command section = command.InSection("Options of the recipe");
  for (const launcher::Recipe::Option& option : recipe.options) {
    const RecipeOption& declared = option.declared;
    Strings spellings = option.Spellings();
    for (std::string& spelling : spellings) {
      spelling.insert(0, "--");
      if (command.Has(spelling))
        return InvalidArgument("{}: there is a flag {} already. Rename the option.", recipe.source,
                               spelling);
    }
    const Strings usual(declared.default_().begin(), declared.default_().end());
    const std::string help =
        declared.help() + (usual.empty() ? "" : Format(" (default {})", Join(usual, ",")));
    if (declared.kind() == RecipeOption::SWITCH) {
      section.Add(Join(spellings, ","), switches_[option.name], help);
    } else {
      section.Add(Join(spellings, ","), values_[option.name], help,
                  Join({declared.choices().begin(), declared.choices().end()}, "|"));
    }
  }
  return OkStatus();
}

launcher::Values RecipeFlags::Given() const {
  launcher::Values given = values_;
  for (const auto& [name, is_on] : switches_) given[name] = Get(is_on ? "true" : std::string());
  return given;
}

launcher::Values ValuesOf(JobFlags flags) {
  launcher::Values values;
  ForEachFlag(flags, [&](const char* name, const auto& flag) { values[name] = Get(flag); });
  return values;
}

Status Override(const launcher::Values& values, JobFlags& flags) {
  for (const auto& entry : values) {
    bool set = false;
    ForEachFlag(flags, [&](const char* name, auto& flag) {
      if (entry.first == name) set = Set(entry.second, flag);
    });
    if (!set) {
      return InvalidArgument("The recipe cannot set --{} to {}.", entry.first,
                             Quoted(Join(entry.second, ",")));
    }
  }
  return OkStatus();
}

}  // namespace shunter::cli
