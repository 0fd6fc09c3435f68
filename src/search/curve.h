#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "search/space.h"

namespace shunter::search {

// Where a learning curve would end if its trial ran on.
struct Forecast {
  double final_loss = 0;
  double deviation = 0;
  // The probability that it would beat the best finished curve.
  double chance_of_best = 0;
};

// One metric of one trial, as training went on. Lower is better.
struct Curve {
  struct Sample {
    // A step, or a time.
    double position = 0;
    double loss = 0;
  };
  enum class State : uint8_t {
    // The trial is under way, or is infeasible.
    kNoResult,
    kFinished,
    kStopped,
  };

  // The samples up to and including `position`.
  std::span<const Sample> UpTo(double position) const;

  // Finite, and sorted by position.
  std::vector<Sample> samples;
  State state = State::kNoResult;
  // The result that was measured, which for a stopped trial is an early one.
  double result = 0;
  // The trial's result is its best sample, and not its last.
  bool keeps_best = false;
  // The trial met every constraint, so it may be the best.
  bool safe = true;
  Point point;
  // Only a stopped curve has one. ForecastStopped() sets it.
  std::optional<Forecast> forecast;
};

// The lowest loss of `samples`, which must not be empty.
double BestOf(std::span<const Curve::Sample> samples);
// The lowest result of the safe curves that finished.
std::optional<double> BestResult(const std::vector<Curve>& curves);
// The last position of the longest curve that finished, or 0.
double EndOf(const std::vector<Curve>& curves);

}  // namespace shunter::search
