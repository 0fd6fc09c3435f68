#pragma once

#include <string>

#include "client/launcher/member.h"

// What stays out of a package whatever the ignore files say.
namespace shunter::launcher {

// Version control, caches and Python environments. `path` ends in `name`.
bool IsClutter(const std::string& name, const std::string& path, bool is_folder);

bool IsCredentialFolder(const std::string& name);
// By its name, or for the kinds of file that keys come in, by its content.
bool IsCredentialFile(const Member& file);

}  // namespace shunter::launcher
