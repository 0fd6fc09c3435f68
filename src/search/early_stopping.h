#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "search/curve.h"

// Whether a trial's learning curve is worth following to its end. Each rule compares it with
// `others`, of which those without a result do not count.
namespace shunter::search {

// Its best loss is above the median of the others' averages up to its position, which is at
// least a tenth of the way to the end.
bool TrailsTheMedian(const Curve& curve, const std::vector<Curve>& others);

// By its forecast, it is very unlikely to beat the best.
bool IsHopeless(const Space& space, const Curve& curve, const std::vector<Curve>& others);

// Each 0 takes its default.
struct ConvexRule {
  double last_position = 0;
  double least_position = 0;
  size_t least_samples = 0;
};

// If the curve would lose even by keeping its steepest recent slope, where it is predicted to end.
std::optional<Curve::Sample> ConvexDefeat(const Space& space, const Curve& curve,
                                          const std::vector<Curve>& others, ConvexRule rule);

}  // namespace shunter::search
