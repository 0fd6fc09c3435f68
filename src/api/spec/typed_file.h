#pragma once

#include <string>

#include "base/json.h"

namespace shunter::spec {

// A file that holds one map and has no schema here, such as a kubeconfig. Whole numbers, true and
// false are typed by their look, unless they are in quotes. Errors name the file and the line.
StatusOr<Json> ReadTypedFile(const std::string& path);

}  // namespace shunter::spec
