#include "client/launcher/project_root.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/process.h"

namespace shunter::launcher {

bool IsCrowded(const std::string& folder) {
  return folder == "/" || folder == "/tmp" || folder == AbsolutePath(GetEnv("HOME"));
}

std::string ProjectAround(const std::string& folder) {
  constexpr std::array kMarks = {"pyproject.toml",   "setup.py", "setup.cfg",
                                 "requirements.txt", "Pipfile",  "pylock.toml",
                                 "environment.yml",  ".git"};
  for (std::string above = folder; !IsCrowded(above); above = ParentOf(above)) {
    if (std::ranges::any_of(kMarks,
                            [&](const char* name) { return Exists(JoinPath(above, name)); }))
      return above;
  }
  return folder;
}

}  // namespace shunter::launcher
