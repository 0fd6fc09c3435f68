#pragma once

#include <string_view>

#include "base/status.h"

namespace shunter {

// INVALID_ARGUMENT if `text` nests more than 64 deep. Parsers and printers recurse, so this comes
// before them.
Status CheckJsonDepth(std::string_view text);

}  // namespace shunter
