#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace shunter::events {

struct Point {
  int64_t step = 0;
  double value = 0;

  bool operator==(const Point&) const = default;
};

// By step, with one point a step at most.
using Curve = std::vector<Point>;

// TensorBoard's rule for event files: a point that does not come after the last one means that the
// training began again from a checkpoint, and what was written from that step on is void.
template <typename AnyPoint>
void Rewind(std::vector<AnyPoint>& points, AnyPoint next) {
  while (!points.empty() && points.back().step >= next.step) points.pop_back();
  points.push_back(next);
}

// The finite values of some neighbouring points. With none, the three are NaN.
struct Band {
  int64_t step = 0;
  double mean = 0;
  double low = 0;
  double high = 0;
};

// At most `most` bands of equal width in steps, for drawing. Unlike a sample, they hide no spike.
// Points that are few enough get a band each.
std::vector<Band> Summarise(std::span<const Point> points, size_t most);

}  // namespace shunter::events
