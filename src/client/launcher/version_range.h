#pragma once

#include <string_view>

namespace shunter::launcher {

// Whether `version` is certainly outside a range in pip's or Poetry's syntax, such as `>=1.2,<2` or
// `^1.2`. Only the numbers of releases are compared. What they cannot decide is left to pip.
bool IsOutsideRange(std::string_view version, std::string_view range);

}  // namespace shunter::launcher
