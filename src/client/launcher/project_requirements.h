#pragma once

#include "client/launcher/project_file.h"
#include "client/launcher/requirements.h"

namespace shunter::launcher {

// All that a project needs, from its lock file, its requirements.txt and its pyproject.toml.
// Each of `given` is a file, which takes the place of the first two, or a list of specifiers.
// `extras` are the project's extras and dependency groups to take as well.
StatusOr<Requirements> RequirementsOf(const ProjectFile& project, const Strings& given,
                                      const Strings& extras, Strings& warnings);

}  // namespace shunter::launcher
