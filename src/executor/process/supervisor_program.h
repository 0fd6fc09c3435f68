#pragma once

#include <string>

#include "base/status.h"

namespace shunter::executor {

// Writes the supervisor program that this one carries into `folder`, and returns its path. The name
// holds its hash, so an upgrade leaves running jobs with the version that started them.
StatusOr<std::string> UnpackSupervisorProgram(const std::string& folder);

}  // namespace shunter::executor
