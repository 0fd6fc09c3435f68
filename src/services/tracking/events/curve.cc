#include "services/tracking/events/curve.h"

#include <algorithm>
#include <cmath>

namespace shunter::events {
namespace {

// Steps may be any two 64-bit numbers.
uint64_t Distance(const Point& from, const Point& to) {
  return static_cast<uint64_t>(to.step) - static_cast<uint64_t>(from.step);
}

Band BandOf(std::span<const Point> points) {
  Band band{.step = points[points.size() / 2].step, .low = HUGE_VAL, .high = -HUGE_VAL};
  double sum = 0;
  int64_t finite = 0;
  for (const Point& point : points) {
    if (!std::isfinite(point.value)) continue;
    band.low = std::min(band.low, point.value);
    band.high = std::max(band.high, point.value);
    sum += point.value;
    ++finite;
  }
  if (finite == 0) return {.step = band.step, .mean = NAN, .low = NAN, .high = NAN};
  band.mean = std::clamp(sum / static_cast<double>(finite), band.low, band.high);
  return band;
}

}  // namespace

std::vector<Band> Summarise(std::span<const Point> points, size_t most) {
  std::vector<Band> bands;
  if (points.empty()) return bands;
  // The steps that a band covers beyond its first.
  const uint64_t reach = points.size() <= most ? 0 : Distance(points.front(), points.back()) / most;
  while (!points.empty()) {
    size_t count = 1;
    while (count < points.size() && Distance(points[0], points[count]) <= reach) ++count;
    bands.push_back(BandOf(points.first(count)));
    points = points.subspan(count);
  }
  return bands;
}

}  // namespace shunter::events
