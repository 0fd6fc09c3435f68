#include "search/early_stopping.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "search/gaussian_process.h"
#include "search/normal.h"

namespace shunter::search {
namespace {

using Eigen::Index;
using Sample = Curve::Sample;

std::span<const Sample> UpTo(const Curve& curve, double position) {
  return {curve.samples.begin(),
          std::ranges::upper_bound(curve.samples, position, {}, &Sample::position)};
}

double BestOf(std::span<const Sample> samples) {
  return std::ranges::min(samples, {}, &Sample::loss).loss;
}

double BestFinal(const std::vector<Curve>& finished) {
  return std::ranges::min_element(finished, {}, &Curve::final_loss)->final_loss;
}

// From 0 to 1. Unlike the values themselves, ranks are not crowded together by one that diverged.
Vector Ranks(const Vector& values) {
  return values.unaryExpr([&](double value) {
    const auto below = (values.array() < value).count() + (values.array() <= value).count();
    return static_cast<double>(below) / static_cast<double>(2 * values.size());
  });
}

// A row for each curve: how good it has been, how fast it is improving, and its setting.
Matrix Standings(const std::vector<const Curve*>& curves, double position) {
  Matrix standings(curves.size(), 3);
  for (Index i = 0; i < standings.rows(); ++i) {
    const std::span<const Sample> samples = UpTo(*curves[i], position);
    const double best = BestOf(samples);
    standings.row(i) << best, BestOf(samples.first((samples.size() + 1) / 2)) - best,
        curves[i]->setting;
  }
  standings.col(0) = Ranks(standings.col(0));
  standings.col(1) = Ranks(standings.col(1));
  return standings;
}

double Unwarped(const Warp& warp, double warped, double low, double high) {
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = (low / 2) + (high / 2);
    (warp(middle) < warped ? low : high) = middle;
  }
  return high;
}

}  // namespace

bool TrailsTheMedian(const Curve& curve, const std::vector<Curve>& finished) {
  if (curve.samples.empty()) return false;
  std::vector<double> averages;
  for (const Curve& other : finished) {
    const std::span<const Sample> samples = UpTo(other, curve.samples.back().position);
    if (samples.empty()) continue;
    // A running mean is exact for a flat curve, which must not seem to beat its equal.
    double average = 0;
    for (double count = 1; const Sample& sample : samples) {
      average += (sample.loss / count) - (average / count);
      ++count;
    }
    averages.push_back(average);
  }
  if (averages.empty()) return false;
  std::ranges::sort(averages);
  return BestOf(curve.samples) >
         (averages[averages.size() / 2] / 2) + (averages[(averages.size() - 1) / 2] / 2);
}

std::optional<Forecast> ForecastOf(const Curve& curve, const std::vector<Curve>& finished) {
  constexpr size_t kFewest = 3;
  constexpr Index kMost = 48;
  if (curve.samples.empty()) return std::nullopt;
  const double position = curve.samples.back().position;
  std::vector<const Curve*> curves;
  for (auto other = finished.rbegin(); other != finished.rend() && std::ssize(curves) < kMost;
       ++other) {
    if (!UpTo(*other, position).empty()) curves.push_back(&*other);
  }
  if (curves.size() < kFewest) return std::nullopt;
  Vector finals(curves.size());
  for (Index i = 0; i < finals.size(); ++i) finals[i] = curves[i]->final_loss;
  if (finals.minCoeff() == finals.maxCoeff()) return std::nullopt;

  curves.push_back(&curve);
  const Matrix standings = Standings(curves, position);
  const GaussianProcess model = GaussianProcess::FitTo(
      Axes(standings.cols()), standings.topRows(finals.size()), finals, Noise::kHigh);
  const Prediction prediction = model.Predict(standings.row(finals.size()));
  const Hyperparameters& fit = model.Fit();
  // The last term is for the fit itself, which is unsure while the curves are few.
  const double spread = std::sqrt((prediction.deviation * prediction.deviation) + fit.noise +
                                  (1 / static_cast<double>(finals.size())));
  const double z = (fit.warp(BestFinal(finished)) - prediction.mean) / spread;
  return Forecast{
      .final_loss = Unwarped(fit.warp, prediction.mean, finals.minCoeff(), finals.maxCoeff()),
      .chance_of_best = std::exp(LogProbability(z).value)};
}

bool IsHopeless(const Curve& curve, const std::vector<Curve>& finished) {
  constexpr double kVeryUnlikely = 0.02;
  const std::optional<Forecast> forecast = ForecastOf(curve, finished);
  return forecast && forecast->chance_of_best < kVeryUnlikely &&
         BestOf(curve.samples) > BestFinal(finished);
}

std::optional<Sample> ConvexDefeat(const Curve& curve, const std::vector<Curve>& finished,
                                   ConvexRule rule) {
  if (rule.least_samples == 0) rule.least_samples = 5;
  if (finished.size() <= rule.least_samples || curve.samples.size() < rule.least_samples)
    return std::nullopt;
  double end = rule.last_position;
  for (const Curve& other : finished) {
    if (rule.last_position == 0 && !other.samples.empty())
      end = std::max(end, other.samples.back().position);
  }
  const Sample last = curve.samples.back();
  const bool flat = std::ranges::all_of(
      curve.samples, [&](const Sample& sample) { return sample.loss == last.loss; });
  const double start = rule.least_position > 0 ? rule.least_position : end / 10;
  if (flat || last.position <= start || last.position >= end) return std::nullopt;

  // A convex curve falls ever more slowly, so it ends above any line that continues it.
  const size_t window = std::min(std::max<size_t>(rule.least_samples, 2), curve.samples.size());
  double slope = 0;
  for (const Sample& sample : std::span(curve.samples).last(window)) {
    if (sample.position < last.position)
      slope = std::min(slope, (last.loss - sample.loss) / (last.position - sample.position));
  }
  const double at_best =
      std::min(BestOf(curve.samples), last.loss + (slope * (end - last.position)));
  if (at_best <= BestFinal(finished)) return std::nullopt;
  const std::optional<Forecast> forecast = ForecastOf(curve, finished);
  return Sample{.position = end,
                .loss = forecast ? std::max(forecast->final_loss, at_best) : at_best};
}

}  // namespace shunter::search
