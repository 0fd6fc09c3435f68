#include "search/space.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace shunter::search {
namespace {

using Kind = Parameter::Kind;

struct Range {
  double low;
  double high;
};

// Each integer owns the half step on either side, so the two ends are as likely as the rest.
Range RangeOf(const Parameter& parameter) {
  if (parameter.IsListed())
    return {.low = parameter.values.front(), .high = parameter.values.back()};
  const double margin = parameter.kind == Kind::kInteger ? 0.5 : 0;
  return {.low = parameter.low - margin, .high = parameter.high + margin};
}

double LogUnit(double value, Range range) {
  return (std::log(value) - std::log(range.low)) / (std::log(range.high) - std::log(range.low));
}

double FromLogUnit(double unit, Range range) {
  return std::exp(std::lerp(std::log(range.low), std::log(range.high), unit));
}

size_t IndexOf(const Parameter& parameter, double value) {
  return std::ranges::lower_bound(parameter.values, value) - parameter.values.begin();
}

bool IsActive(const Parameter& parameter, const Point& point) {
  if (!parameter.parent) return true;
  const std::optional<double>& parent = point[*parameter.parent];
  return parent && std::ranges::count(parameter.parent_values, *parent) > 0;
}

// Whether the picks before it leave this value open, and it leaves enough for those after it.
bool IsOpen(const Space& space, const Point& point, size_t index, double value) {
  const std::optional<Parameter::Pick>& pick = space[index].pick;
  if (!pick) return true;
  if (pick->sorted && pick->distinct &&
      value + static_cast<double>(pick->later) > space[index].values.back())
    return false;
  for (std::optional<size_t> i = pick->previous; i;) {
    if (pick->distinct && point[*i] == value) return false;
    if (pick->sorted) return point[*i] <= value;
    i = space[*i].pick.value_or(Parameter::Pick()).previous;
  }
  return true;
}

double NearestOpen(const Space& space, const Point& point, size_t index, double value) {
  for (int gap = 0; !IsOpen(space, point, index, value); ++gap) {
    for (const double other : {value + gap, value - gap}) {
      if (other >= 0 && other <= space[index].values.back() && IsOpen(space, point, index, other))
        return other;
    }
  }
  return value;
}

// Every combination of picks is equally likely.
double DrawOpen(const Space& space, const Point& point, size_t index, Random& random) {
  const Parameter& parameter = space[index];
  if (!parameter.pick || !parameter.pick->sorted) {
    double value = parameter.Draw(random);
    while (!IsOpen(space, point, index, value)) value = parameter.Draw(random);
    return value;
  }
  const size_t wanted = parameter.pick->later + 1;
  const size_t repeats = parameter.pick->distinct ? 0 : parameter.pick->later;
  auto value = static_cast<size_t>(NearestOpen(space, point, index, 0));
  while (random.Below(parameter.values.size() - value + repeats) >= wanted) ++value;
  return static_cast<double>(value);
}

// `choose` is given the point so far and an index.
Point Filled(const Space& space, Point point, const auto& choose) {
  point.resize(space.size());
  for (size_t i = 0; i < space.size(); ++i) {
    std::optional<double>& value = point[i];
    if (!IsActive(space[i], point)) {
      value.reset();
    } else if (space[i].pinned) {
      value = space[i].pinned;
    } else {
      if (!value) value = choose(point, i);
      if (space[i].pick) value = NearestOpen(space, point, i, *value);
    }
  }
  return point;
}

}  // namespace

double Parameter::ToUnit(double value) const {
  const Range range = RangeOf(*this);
  if (range.low == range.high) return 0.5;
  if (IsListed() && scale == Scale::kUnspecified)
    return static_cast<double>(IndexOf(*this, value)) / static_cast<double>(values.size() - 1);
  // Ends that differ only in their last bits can have the same logarithm.
  const bool logarithmic = (scale == Scale::kLog || scale == Scale::kReverseLog) &&
                           std::log(range.low) < std::log(range.high);
  if (!logarithmic) return (value - range.low) / (range.high - range.low);
  return scale == Scale::kLog ? LogUnit(value, range)
                              : 1 - LogUnit(range.low + (range.high - value), range);
}

double Parameter::FromUnit(double unit) const {
  if (pinned) return *pinned;
  if (IsListed()) {
    const auto above = std::ranges::partition_point(
        values.begin(), values.end() - 1, [&](double value) { return ToUnit(value) < unit; });
    const bool below_is_nearer =
        above != values.begin() && unit - ToUnit(above[-1]) <= ToUnit(*above) - unit;
    return below_is_nearer ? above[-1] : *above;
  }
  if (unit <= 0 || unit >= 1) return unit <= 0 ? low : high;
  const Range range = RangeOf(*this);
  double value = std::lerp(range.low, range.high, unit);
  if (scale == Scale::kLog) value = FromLogUnit(unit, range);
  if (scale == Scale::kReverseLog) value = range.high - (FromLogUnit(1 - unit, range) - range.low);
  // Adding 0 turns -0 into 0.
  return std::clamp(kind == Kind::kInteger ? std::round(value) : value, low, high) + 0.0;
}

double Parameter::Draw(Random& random) const {
  return IsListed() && !pinned ? values[random.Below(values.size())] : FromUnit(random.Uniform());
}

double Parameter::First() const { return pinned.value_or(IsListed() ? values.front() : low); }

std::optional<double> Parameter::Beside(double value, int sign) const {
  if (pinned) return std::nullopt;
  if (IsListed()) {
    const int64_t index = static_cast<int64_t>(IndexOf(*this, value)) + sign;
    if (index < 0 || index >= std::ssize(values)) return std::nullopt;
    return values[index];
  }
  const double next =
      kind == Kind::kInteger ? value + sign : std::nextafter(value, sign * HUGE_VAL);
  if (next < low || next > high) return std::nullopt;
  return next;
}

size_t PointHash::operator()(const Point& point) const {
  uint64_t hash = 0;
  // Adding 0 turns -0 into 0.
  for (const std::optional<double>& value : point)
    hash = (std::rotl(hash, 23) ^ std::bit_cast<uint64_t>(value.value_or(-1) + 0.0)) *
           0x9E3779B97F4A7C15U;
  return hash;
}

Point Completed(const Space& space, Point point, const std::function<double(size_t)>& choose) {
  return Filled(space, std::move(point), [&](const Point&, size_t i) { return choose(i); });
}

Point CompletedAtRandom(const Space& space, Point point, Random& random) {
  return Filled(space, std::move(point),
                [&](const Point& so_far, size_t i) { return DrawOpen(space, so_far, i, random); });
}

Point DrawPoint(const Space& space, Random& random) { return CompletedAtRandom(space, {}, random); }

Point FirstPoint(const Space& space) {
  return Completed(space, {}, [&](size_t i) { return space[i].First(); });
}

std::optional<Point> NextPoint(const Space& space, Point point) {
  for (size_t i = space.size(); i-- > 0;) {
    std::optional<double>& value = point[i];
    if (value) value = space[i].Beside(*value, 1);
    while (value && !IsOpen(space, point, i, *value)) value = space[i].Beside(*value, 1);
    if (value)
      return Completed(space, std::move(point), [&](size_t j) { return space[j].First(); });
  }
  return std::nullopt;
}

int64_t CountPoints(const Space& space, int64_t limit) {
  int64_t count = 0;
  for (std::optional<Point> point = FirstPoint(space); point && count < limit; ++count)
    point = NextPoint(space, *std::move(point));
  return count;
}

std::optional<Point> FirstUnused(const Space& space, const Point& start, const PointSet& used) {
  Point point = start;
  while (used.contains(point)) {
    std::optional<Point> next = NextPoint(space, std::move(point));
    point = next ? *std::move(next) : FirstPoint(space);
    if (point == start) return std::nullopt;
  }
  return point;
}

}  // namespace shunter::search
