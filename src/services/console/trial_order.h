#pragma once

#include <string>

#include "services/console/parts.h"

namespace shunter::console {

// The ids of a search's trials in the order in which people want to see them: the best, those under
// way, the other results from better to worse, and then those that have none.
StatusOr<Strings> TrialsByInterest(const Parts& parts, const std::string& job_name);

}  // namespace shunter::console
