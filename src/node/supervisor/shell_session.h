#pragma once

#include <string>

#include "node/supervisor/shell_folder.h"

namespace shunter::supervisor {

// Runs what `folder` asks for, and carries its input and output. It returns when that has ended,
// when the replica is told to stop, or when nobody is listening any more.
void RunShell(const ShellFolder& folder, const std::string& replica, StringMap environment);

}  // namespace shunter::supervisor
