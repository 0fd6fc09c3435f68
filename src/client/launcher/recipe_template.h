#pragma once

#include "client/launcher/inputs.h"
#include "client/launcher/recipe.h"

namespace shunter::launcher {

struct Cooked {
  // A job file of any kind.
  spec::Node job;
  // What shunter's own flags are to be taken for, by name.
  Values flags;
};

// Works a recipe out for settled `values`. The files that it stages and packages go to `inputs`.
StatusOr<Cooked> Cook(const Recipe& recipe, Values values, Inputs& inputs);

}  // namespace shunter::launcher
