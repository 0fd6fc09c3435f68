#pragma once

#include <vector>

#include "search/gaussian_process.h"

namespace shunter::search {

// A model of a hidden value that is above 0 where trials fail, fitted by expectation propagation.
// A success proves a place feasible. A failure may be bad luck, such as a lost machine.
GaussianProcess ClassifyFailures(const Axes& axes, const Matrix& inputs,
                                 const std::vector<bool>& failed);

}  // namespace shunter::search
