#pragma once

#include <string>

#include "base/status.h"

namespace shunter::launcher {

// The DNASpec JSON of `name`: a .json file, or MODULE.FUNCTION, which this machine's python3
// imports from the current folder or from that of `code`, a script or a folder.
StatusOr<std::string> ExportSearchSpace(const std::string& name, const std::string& code);

}  // namespace shunter::launcher
