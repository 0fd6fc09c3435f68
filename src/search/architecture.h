#pragma once

#include <memory>
#include <vector>

#include "search/proposer.h"

// The controller of architecture search, for spaces that are mostly choices. docs/search-design.md
// gives the reasons for its parts.
namespace shunter::search {

// Whether it serves a study better than the default algorithm does.
bool SuitsArchitectureSearch(const Problem& problem);
// Whether, with `point_count` points handed out, there is enough to learn from.
bool CanSearchArchitectures(const std::vector<Trial>& trials, size_t point_count);
// Both must outlive it. `batch` is how many points will be asked of it.
std::unique_ptr<Proposer> SearchArchitectures(const Problem& problem,
                                              const std::vector<Trial>& trials, size_t batch);

}  // namespace shunter::search
