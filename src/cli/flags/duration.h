#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"

namespace shunter::cli {

// Reads a length of time as people type it: 90s, 1h30m, 1.5h, "2 days", a number of seconds, or
// Slurm's [DAYS-]HOURS:MINUTES:SECONDS. Nothing unless it is above zero and at most 100 years.
std::optional<Nanos> ParseDuration(std::string_view text);

}  // namespace shunter::cli
