#pragma once

#include "client/launcher/locked_package.h"
#include "client/launcher/project_file.h"

namespace shunter::launcher {

// What `poetry install` installs from `lock`, with the extras and optional groups in `extras`.
StatusOr<LockedPackages> PoetryPackages(const Json& lock, const ProjectFile& project,
                                        const Strings& extras);

}  // namespace shunter::launcher
