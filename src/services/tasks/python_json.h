#pragma once

#include <string_view>

#include "base/json.h"

namespace shunter::tasks {

// Reads a JSON object as Python writes and takes one. NaN and the infinities become strings, as in
// the JSON of protocol buffers, and a string may hold control characters.
StatusOr<Json> ParsePythonJson(std::string_view text);

}  // namespace shunter::tasks
