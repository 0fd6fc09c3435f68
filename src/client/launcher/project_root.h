#pragma once

#include <string>

namespace shunter::launcher {

// Where people keep a script among a great many other things.
bool IsCrowded(const std::string& folder);

// The nearest folder, from the absolute path `folder` upward, that is the root of a project: one
// with a pyproject.toml, a requirements.txt, a repository or the like. `folder` if there is none.
std::string ProjectAround(const std::string& folder);

}  // namespace shunter::launcher
