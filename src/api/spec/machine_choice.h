#pragma once

#include <string_view>

namespace shunter::spec {

// The API requires a machine type, so the launcher fills one in for a user who names none. It then
// gives the job this label, by which the service knows that the machine's memory is no limit.
inline constexpr std::string_view kAnyMachineLabel = "shunter_any_machine";

}  // namespace shunter::spec
