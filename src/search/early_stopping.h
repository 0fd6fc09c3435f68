#pragma once

#include <cstddef>
#include <optional>
#include <vector>

// Whether a trial's learning curve is worth following to its end. Lower is better.
namespace shunter::search {

struct Curve {
  struct Sample {
    // A step, or a time.
    double position = 0;
    double loss = 0;
  };

  // Finite, and by position.
  std::vector<Sample> samples;
  // Of a finished trial.
  double final_loss = 0;
  // A parameter that shapes the curve, such as the learning rate, from 0 to 1.
  double setting = 0.5;
};

// Its best loss is above the median of the finished curves' averages up to its position.
bool TrailsTheMedian(const Curve& curve, const std::vector<Curve>& finished);

struct Forecast {
  double final_loss = 0;
  double chance_of_best = 0;
};

// From a Gaussian process of how curves that stood as this one does went on to end. Nothing until
// there are a few to learn from.
std::optional<Forecast> ForecastOf(const Curve& curve, const std::vector<Curve>& finished);
// By that forecast, it is very unlikely to beat the best.
bool IsHopeless(const Curve& curve, const std::vector<Curve>& finished);

// Each 0 takes its default.
struct ConvexRule {
  double last_position = 0;
  double least_position = 0;
  size_t least_samples = 0;
};

// If the curve would lose even by keeping its steepest recent slope, where it is predicted to end.
std::optional<Curve::Sample> ConvexDefeat(const Curve& curve, const std::vector<Curve>& finished,
                                          ConvexRule rule);

}  // namespace shunter::search
