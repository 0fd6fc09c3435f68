#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"

// The words for who is at fault.
namespace shunter::reduce {

// "a", "a and b", or "a, b, c, d, e, f and 9 more".
std::string Listed(Strings names);
// "rank 2", or "ranks 0, 1 and 3".
std::string RanksNamed(const std::vector<uint32_t>& ranks);
// "rank 2 has B; ranks 0 and 1 have A", the fewest first. Empty if all have the same.
std::string Disagreement(const std::map<uint32_t, std::string>& by_rank);
std::string GarbledBy(const Strings& names);

}  // namespace shunter::reduce
