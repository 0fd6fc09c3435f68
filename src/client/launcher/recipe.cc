#include "client/launcher/recipe.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/config.h"
#include "api/spec/message_reader.h"
#include "base/file.h"
#include "client/launcher/embedded_files.h"

namespace shunter::launcher {
namespace {

constexpr std::string_view kEnding = ".yaml";

bool IsOptionName(const std::string& name) {
  return name.size() > 1 && absl::ascii_isalpha(name[0]) && std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_';
         });
}

void ReadOptions(const spec::Node& options, Recipe& recipe, spec::Diagnostics& problems) {
  spec::Provenance provenance;
  for (const spec::Node& entry : options.children) {
    Recipe::Option& option = recipe.options.emplace_back(Recipe::Option{.name = entry.key});
    spec::ReadMessage(entry, "options." + entry.key, option.declared, provenance, problems);
    if (!std::ranges::all_of(option.Spellings(), IsOptionName)) {
      problems.push_back(
          {.message = "options must be a map from names such as data-dir, with no dashes in front.",
           .line = entry.line});
    }
  }
}

void ReadSections(Recipe& recipe, spec::Diagnostics& problems) {
  const Strings sections = {"description", "options", "freshFolder", "let",
                            "refuse",      "flags",   "job"};
  for (const spec::Node& entry : recipe.root.children) {
    if (entry.key == "description") recipe.description = entry.text;
    if (entry.key == "freshFolder") recipe.needs_fresh_folder = entry.text == "true";
    if (entry.key == "options") ReadOptions(entry, recipe, problems);
    if (std::ranges::count(sections, entry.key) > 0) continue;
    problems.push_back(
        {.message = Format("unknown section {}.{} There are {}.", Quoted(entry.key),
                           resource::DidYouMean(entry.key, sections), Join(sections, ", ")),
         .line = entry.line});
  }
  if (recipe.root.Find("job") == nullptr)
    problems.push_back(
        {.message = "job is missing: the job file that the recipe fills in.", .line = 1});
}

// Returns what the words gave for the option, and removes them.
Strings TakeFromArguments(const Recipe::Option& option, Strings& words) {
  const Strings spellings = option.Spellings();
  const bool is_switch = option.declared.kind() == RecipeOption::SWITCH;
  Strings taken;
  Strings rest;
  for (size_t i = 0; i < words.size(); ++i) {
    const auto [flag, value] = Cut(words[i], "=");
    const bool is_ours =
        flag.starts_with("--") && std::ranges::count(spellings, flag.substr(2)) > 0;
    if (is_ours && (Contains(words[i], "=") || is_switch)) {
      taken.emplace_back(Contains(words[i], "=") ? value : "true");
    } else if (is_ours && i + 1 < words.size()) {
      taken.push_back(words[++i]);
    } else {
      rest.push_back(words[i]);
    }
  }
  words = std::move(rest);
  return taken;
}

Status Normalise(const Recipe::Option& option, Strings& values) {
  const RecipeOption& declared = option.declared;
  if (values.empty()) values.assign(declared.default_().begin(), declared.default_().end());
  if (declared.kind() == RecipeOption::COMMA_LIST) values = Split(Join(values, ","), ',');
  std::erase(values, "");
  if (declared.kind() < RecipeOption::LIST && values.size() > 1) values = {values.back()};
  if (values.empty() && declared.required())
    return InvalidArgument("The recipe needs --{}. {}.", option.name, declared.help());

  const Strings choices(declared.choices().begin(), declared.choices().end());
  for (const std::string& value : values) {
    if (declared.kind() == RecipeOption::NUMBER &&
        !(IsDigits(value) && ParseInt(value) <= INT32_MAX))
      return InvalidArgument("--{} must be a whole number, not {}.", option.name, Quoted(value));
    if (!choices.empty() && std::ranges::count(choices, value) == 0) {
      return InvalidArgument("--{} must be {}, not {}.", option.name, JoinAlternatives(choices),
                             Quoted(value));
    }
  }
  if (declared.kind() != RecipeOption::SWITCH || values.empty()) return OkStatus();
  const std::string said = ToLower(values[0]);
  if (said != "true" && said != "1" && said != "false" && said != "0")
    return InvalidArgument("--{} must be true or false, not {}.", option.name, Quoted(values[0]));
  values = said == "true" || said == "1" ? Strings{"true"} : Strings();
  return OkStatus();
}

}  // namespace

Strings Recipe::Option::Spellings() const {
  Strings names = {name};
  names.insert(names.end(), declared.aliases().begin(), declared.aliases().end());
  for (const std::string& given : Strings(names)) {
    if (Contains(given, "-")) names.push_back(ReplaceAll(given, "-", "_"));
  }
  return names;
}

std::string UserRecipeFolder() { return ParentOf(spec::ConfigPath()) + "/recipes"; }

Strings RecipeNames() {
  std::set<std::string> names;
  for (const Strings& files :
       {EmbeddedFileNames(), ListFolder(UserRecipeFolder()).value_or(Strings())}) {
    for (const std::string& file : files) {
      if (file.ends_with(kEnding)) names.insert(file.substr(0, file.size() - kEnding.size()));
    }
  }
  return {names.begin(), names.end()};
}

StatusOr<Recipe> Recipe::Load(const std::string& name) {
  const bool is_path = Contains(name, "/") || name.ends_with(kEnding) || name.ends_with(".yml");
  const std::string path = is_path ? name : Format("{}/{}{}", UserRecipeFolder(), name, kEnding);
  if (is_path || Exists(path)) {
    StatusOr<std::string> text = ReadFile(path, spec::kLargestDocument);
    if (!text.ok()) return InvalidArgument("The recipe: {}", MessageOf(text.status()));
    return Parse(*std::move(text), path);
  }
  if (const std::string_view own = EmbeddedFile(Format("{}{}", name, kEnding)); !own.empty())
    return Parse(std::string(own), "recipe " + name);
  return InvalidArgument("There is no recipe {}. There are {}; `shunter recipes` tells more.",
                         Quoted(name), Join(RecipeNames(), ", "));
}

StatusOr<Recipe> Recipe::Parse(std::string text, std::string source) {
  Recipe recipe{.source = std::move(source), .text = std::move(text)};
  spec::Diagnostics problems;
  if (std::optional<spec::Node> root = spec::ParseDocument(recipe.text, problems)) {
    recipe.root = *std::move(root);
    ReadSections(recipe, problems);
  }
  if (!spec::HasErrors(problems)) return recipe;
  Strings lines = {"The recipe has mistakes."};
  for (const spec::Diagnostic& problem : problems)
    lines.push_back(spec::Describe(problem, recipe.source));
  return InvalidArgument("{}", Join(lines, "\n"));
}

Status Recipe::Settle(Values& values) const {
  for (const Option& option : options) {
    Strings& given = values[option.name];
    std::ranges::move(TakeFromArguments(option, values["args"]), std::back_inserter(given));
    RETURN_IF_ERROR(Normalise(option, given));
  }
  return OkStatus();
}

}  // namespace shunter::launcher
