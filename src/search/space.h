#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "search/random.h"

namespace shunter::search {

enum class Scale : uint8_t {
  // Linear for a range. Listed values count as evenly spaced.
  kUnspecified,
  kLinear,
  kLog,
  kReverseLog,
};

// Every value is a double. That of a category is its index.
struct Parameter {
  enum class Kind : uint8_t { kDouble, kInteger, kDiscrete, kCategorical };

  std::string id;
  Kind kind = Kind::kDouble;
  Scale scale = Scale::kUnspecified;
  // Of a double or an integer; both are included.
  double low = 0;
  double high = 0;
  // Of the other kinds, ascending.
  std::vector<double> values;
  std::vector<std::string> categories;
  // If the categories have an order, as widths have, the place of each in it.
  std::vector<double> ranks;
  std::optional<double> default_value;
  // The only value to suggest. Earlier trials may have others.
  std::optional<double> pinned;

  // The index of its parent, and the parent's values under which it is active.
  std::optional<size_t> parent;
  std::vector<double> parent_values;

  // One of several picks from the same categories, which are active together.
  struct Pick {
    // The index of the pick before it, and how many follow.
    std::optional<size_t> previous;
    size_t later = 0;
    bool distinct = false;
    bool sorted = false;
  };
  std::optional<Pick> pick;

  bool IsListed() const { return kind == Kind::kDiscrete || kind == Kind::kCategorical; }
  // Where a value lies from 0 to 1, on the parameter's scale.
  double ToUnit(double value) const;
  // The legal value nearest to that place.
  double FromUnit(double unit) const;
  // A range is uniform on its scale, and listed values are equally likely.
  double Draw(Random& random) const;

  double First() const;
  // The legal value beside `value`, in the direction of `sign`.
  std::optional<double> Beside(double value, int sign) const;
};

// A value for each parameter of a space, and none for one that is not active.
using Point = std::vector<std::optional<double>>;

struct PointHash {
  size_t operator()(const Point& point) const;
};
using PointSet = std::unordered_set<Point, PointHash>;

// A parent comes before its children.
using Space = std::vector<Parameter>;

// Makes `point` whole: it clears the parameters that are not active, and calls `choose` with the
// index of each that is active and has no value. A pick that breaks its rules moves to a value near
// by.
Point Completed(const Space& space, Point point, const std::function<double(size_t)>& choose);
Point CompletedAtRandom(const Space& space, Point point, Random& random);
Point DrawPoint(const Space& space, Random& random);

// The points in order, with the last parameter changing fastest.
Point FirstPoint(const Space& space);
std::optional<Point> NextPoint(const Space& space, Point point);
// It stops counting at `limit`.
int64_t CountPoints(const Space& space, int64_t limit);
// The first point from `start` on, and then from the beginning, that is not in `used`.
std::optional<Point> FirstUnused(const Space& space, const Point& start, const PointSet& used);

}  // namespace shunter::search
