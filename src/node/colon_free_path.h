#pragma once

#include <string>

#include "base/status.h"

namespace shunter::node {

// A path to `folder` that can go into PATH and its like, which cannot hold a colon. If need be it
// is a link in /tmp, which has the same name in every job.
StatusOr<std::string> ColonFreePath(const std::string& folder);

// The same for a list that any of `separators` divides.
StatusOr<std::string> PathFreeOf(std::string_view separators, const std::string& folder);

}  // namespace shunter::node
