#pragma once

#include <string>

#include "base/text.h"

namespace shunter::launcher {

// `program`, and each of the user's Python files that it imports by a statement, directly or not.
// Modules are looked for beside it, beside its package, and in `roots`.
Strings FilesImportedBy(const std::string& program, Strings roots);

}  // namespace shunter::launcher
