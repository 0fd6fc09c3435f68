#pragma once

#include <vector>

#include "search/acquisition.h"
#include "search/space.h"

namespace shunter::search {

Axes AxesOf(const Space& space);
// A point as a model's input. A parameter that is not active lies at its centre, or is a category
// of its own, so it makes no difference between two trials that both lack it.
Vector Encode(const Space& space, const Point& point);

// The point outside `used` that is worth most, as far as sampling and local search can tell. It is
// a used one only if no other was found. `leaders` are good trials to look around, best first, and
// `effort`, up to 1, scales the work.
Point MostWorthwhile(const Space& space, const Acquisition& acquisition,
                     const std::vector<Point>& leaders, const PointSet& used, double effort,
                     Random& random);

}  // namespace shunter::search
