#pragma once

#include <string_view>

#include "base/text.h"

namespace shunter::launcher {

// The files of `embedded/`, which the program holds, by name.
std::string_view EmbeddedFile(std::string_view name);
Strings EmbeddedFileNames();

}  // namespace shunter::launcher
