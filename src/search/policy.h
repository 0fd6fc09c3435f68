#pragma once

#include <cstdint>
#include <vector>

#include "search/space.h"

// Choosing what to try next. Everything here is a loss: lower is better.
namespace shunter::search {

enum class Algorithm : uint8_t {
  kBayesian,
  // For one objective, and many choices.
  kArchitecture,
  kGrid,
  kRandom,
};
enum class Noise : uint8_t { kUnknown, kLow, kHigh };

// A loss that should stay at or below a limit.
struct Constraint {
  double limit = 0;
  // The share of trials that should meet it; 0 for no aim.
  double safe_share = 0;
};

struct Problem {
  Space space;
  size_t objective_count = 1;
  std::vector<Constraint> constraints;
  Algorithm algorithm = Algorithm::kBayesian;
  Noise noise = Noise::kUnknown;
};

struct Trial {
  enum class State : uint8_t { kPending, kSucceeded, kInfeasible };

  Point point;
  State state = State::kPending;
  // Once it has succeeded: the objectives, then the constraints. All are finite.
  std::vector<double> losses;
  // For a trial that was stopped early the losses are forecasts, and this has the standard
  // deviation of each. It is empty for any other trial.
  std::vector<double> deviations;
};

// What Suggest() has worked out from the points of earlier trials. With it a search of many trials
// does not go through them all for each new one. It holds while trials are only added.
struct History {
  std::vector<Point> points;
  PointSet distinct;
  // All points of the whole space before this are used.
  Point grid_place;
};

// The next `count` points, or fewer if the space has no more. It is a function of its other
// arguments alone. A point is repeated only under high noise, and never by grid search.
std::vector<Point> Suggest(const Problem& problem, const std::vector<Trial>& trials, size_t count,
                           uint64_t seed, History* history = nullptr);

}  // namespace shunter::search
