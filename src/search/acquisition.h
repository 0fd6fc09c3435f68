#pragma once

#include <vector>

#include "search/gaussian_process.h"
#include "search/pareto.h"

namespace shunter::search {

// What a trial at a place is worth: the logarithm of the volume by which it is expected to push out
// the Pareto front, times its chance of meeting every condition. With one objective that volume is
// the expected improvement.
struct Acquisition {
  // A model's warped value should be below `limit`.
  struct Condition {
    GaussianProcess model;
    double limit = 0;
    // The power to which its chance is raised.
    double weight = 1;
  };

  // `gradient` may be null.
  double Worth(const Vector& x, Vector* gradient) const;

  std::vector<GaussianProcess> objectives;
  // The warped losses that would be a gain. Empty while no trial has met the conditions.
  std::vector<Box> gains;
  std::vector<Condition> conditions;
  // For each axis, what is taken off at its low end and at its high end. That fades fast towards
  // the middle.
  Array low_end_cost;
  Array high_end_cost;
};

}  // namespace shunter::search
