#pragma once

#include <string_view>
#include <vector>

#include "base/json.h"

// The operators and functions of expressions.
namespace shunter::pipeline {

// INVALID_ARGUMENT unless there is such a function, with that many arguments.
Status CheckFunction(std::string_view name, size_t argument_count);

// Any function or operator but `has`, `&&`, `||` and `?`, which may leave an operand unevaluated.
StatusOr<Json> CallFunction(std::string_view name, const std::vector<Json>& arguments);

}  // namespace shunter::pipeline
