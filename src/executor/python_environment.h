#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

// Virtual environments that see all that the machine's `python3` has, and never change it. They are
// made inside the replica, so the output of pip is in its log and a stop ends pip too.
namespace shunter::executor {

// A file in an environment's folder, written under the folder's lock by each replica that uses it.
inline constexpr std::string_view kUsedMark = "used";

// These wrap `command` in a call of the supervisor program that comes back to the two below.
Strings WithPackages(const std::string& program, const std::string& cache_folder,
                     const Strings& packages, const Strings& command);
Strings InDisposablePython(const std::string& program, const std::string& folder,
                           const Strings& command);

// Each replaces this process with the wrapped command, and so returns only on failure.
// `arguments` are those after the program's name and mode.
Status ExecWithPackages(const Strings& arguments);
Status ExecInDisposablePython(const Strings& arguments);

}  // namespace shunter::executor
