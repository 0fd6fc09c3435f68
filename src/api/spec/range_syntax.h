#pragma once

#include <string_view>

#include "api/spec/study_shape.h"

namespace shunter::spec {

// Reads `NAME=KIND(VALUES)`, such as `lr=log(1e-5,1e-1)` or `optimizer=choice(adam,sgd)`. What it
// returns has passed the checks of a space.
StatusOr<ParameterSpec> ParseRange(std::string_view text);

}  // namespace shunter::spec
