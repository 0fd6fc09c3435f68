#pragma once

#include <string>

#include "client/launcher/project_file.h"
#include "client/launcher/requirements.h"

// The lock files of uv, Poetry, PDM and Pipenv, and the standard pylock.toml.
namespace shunter::launcher {

// By its name alone.
bool IsLockFile(const std::string& path);

// The path of the project's lock file, which a uv workspace keeps at its top; "" if there is none.
StatusOr<std::string> FindLockFile(const ProjectFile& project);

// Pins what the lock's own tool installs by default, and the extras or groups in `extras`. It fails
// if the project needs something that the lock lacks.
Status AddLockFile(const std::string& path, const ProjectFile& project, const Strings& extras,
                   Requirements& requirements, Strings& warnings);

}  // namespace shunter::launcher
