#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace shunter::cli {

// Reads a .env file: `NAME=VALUE` with or without `export`, comments, and values in quotes that may
// span lines. A name alone takes this shell's value. Nothing in a value is expanded or run. An
// error names its line, and never shows a value.
StatusOr<StringMap> ReadEnvFile(const std::string& path);
StatusOr<StringMap> ParseEnvFile(std::string_view text, std::string_view path);

bool IsVariableName(std::string_view name);

}  // namespace shunter::cli
