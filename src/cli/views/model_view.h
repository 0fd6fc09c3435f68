#pragma once

#include <vector>

#include "base/json.h"

namespace shunter::cli {

Status PrintModels(const std::vector<Json>& models);
// `model` is a version, with its `files` and `evaluations`, and its model's `versions`.
Status PrintModel(const Json& model);

}  // namespace shunter::cli
