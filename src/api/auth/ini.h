#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shunter::auth {

// An option of a file that Python's configparser reads, as gcloud's are. `name` is in lower case.
// Lines that mean nothing are skipped, and of two values the later holds.
std::optional<std::string> IniValue(std::string_view text, std::string_view section,
                                    std::string_view name);

}  // namespace shunter::auth
