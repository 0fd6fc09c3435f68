#pragma once

#include <vector>

#include "search/policy.h"

namespace shunter::search {

using Losses = std::vector<double>;

// No worse in any loss, and better in one.
bool Dominates(const Losses& one, const Losses& other);
// The indexes of those that none dominates, ascending.
std::vector<size_t> ParetoFront(const std::vector<Losses>& all);

// It succeeded and met every constraint.
bool IsSafe(const Problem& problem, const Trial& trial);
// The indexes of the safe trials that no safe trial dominates in the objectives.
std::vector<size_t> OptimalTrials(const Problem& problem, const std::vector<Trial>& trials);

struct Box {
  // May be minus infinity.
  Losses lower;
  Losses upper;
};

// Boxes that do not overlap, and together hold all below `reference` that no point of `front`
// dominates. It leaves out the rest of `front` once there are `most_boxes`.
std::vector<Box> UndominatedBoxes(const std::vector<Losses>& front, const Losses& reference,
                                  size_t most_boxes);

}  // namespace shunter::search
