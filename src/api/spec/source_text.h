#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/spec/diagnostic.h"

namespace shunter::spec {

// A file's bytes as UTF-8 with LF line ends and no byte order mark, whichever editor saved it.
// Nothing, and an error that names the cause, if it is not text that can be read for certain.
std::optional<std::string> DecodeSource(std::string_view bytes, Diagnostics& diagnostics);

// Valid JSON as YAML that means the same, line for line. Other text comes back unchanged.
std::string JsonAsYaml(std::string text);

}  // namespace shunter::spec
