#pragma once

#include <string>

#include "base/status.h"

namespace shunter::launcher {

// Runs one of the user's tools, such as git, in `folder`, and returns its standard output. If it
// fails, the error is what it wrote to standard error. NOT_FOUND if it is not installed.
StatusOr<std::string> OutputOf(const Strings& command, const std::string& folder);

}  // namespace shunter::launcher
