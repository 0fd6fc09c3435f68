#pragma once

#include "client/launcher/inputs.h"
#include "client/launcher/recipe.h"

namespace shunter::launcher {

// Applies one `| NAME ARGUMENTS...` of a recipe to a variable's values. OUT_OF_RANGE is
// a mistake in the recipe, and any other error one in what the user gave.
StatusOr<Strings> ApplyFilter(const Strings& words, const Strings& input, const Values& values,
                              Inputs& inputs);

StatusOr<Strings> ValueOf(const Values& values, std::string_view name);

}  // namespace shunter::launcher
