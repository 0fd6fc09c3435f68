// The one place where fmt's code is compiled. Debian has no archive of it to link statically.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include "base/text.h"

namespace shunter {

std::string FormatArguments(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

}  // namespace shunter
