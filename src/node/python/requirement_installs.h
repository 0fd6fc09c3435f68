#pragma once

#include <vector>

#include "base/status.h"

namespace shunter::node {

// Does what `pip install` would with each list of arguments, in the activated `environment`.
Status InstallRequirements(const std::vector<Strings>& installs, const StringMap& environment);

}  // namespace shunter::node
