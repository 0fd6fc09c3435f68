#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/spec/document.h"
#include "proto/recipe.pb.h"

namespace shunter::launcher {

// A recipe's variables. Each has no value, one, or several.
using Values = std::map<std::string, Strings, std::less<>>;

// A file that turns flags of its own into a job. docs/recipes.md describes its language.
struct Recipe {
  struct Option {
    // With hyphens and with underscores, since trainers' own flags have those. No dashes in front.
    Strings Spellings() const;

    std::string name;
    RecipeOption declared;
  };

  // By a file's path, or by a name: that of a file in the user's folder, or else one of shunter's.
  static StatusOr<Recipe> Load(const std::string& name);
  static StatusOr<Recipe> Parse(std::string text, std::string source);

  // Completes the values given as flags: takes the options out of `args`, where a trainer's flags
  // are, fills in defaults, and checks the result.
  Status Settle(Values& values) const;

  // The path or the name, for messages.
  std::string source;
  std::string text;
  std::string description;
  std::vector<Option> options;
  // Its output folder is named by the second, and must hold nothing yet.
  bool needs_fresh_folder = false;
  spec::Node root;
};

std::string UserRecipeFolder();
Strings RecipeNames();

}  // namespace shunter::launcher
