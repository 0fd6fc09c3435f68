#include "search/early_stopping.h"

#include <algorithm>
#include <span>

#include "search/forecast.h"

namespace shunter::search {

bool TrailsTheMedian(const Curve& curve, const std::vector<Curve>& others) {
  if (curve.samples.empty()) return false;
  const double position = curve.samples.back().position;
  // So early, the order of curves says little of how they will end.
  if (position < EndOf(others) / 10) return false;
  std::vector<double> averages;
  for (const Curve& other : others) {
    const std::span<const Curve::Sample> samples = other.UpTo(position);
    if (other.state == Curve::State::kNoResult || samples.empty()) continue;
    // A curve that was stopped before this position has no average up to it.
    if (other.state == Curve::State::kStopped && other.samples.back().position < position) continue;
    // A running mean is exact for a flat curve, which must not seem to beat its equal.
    double average = 0;
    for (double count = 1; const Curve::Sample& sample : samples) {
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

bool IsHopeless(const Space& space, const Curve& curve, const std::vector<Curve>& others) {
  constexpr size_t kFewest = 3;
  constexpr double kVeryUnlikely = 0.05;
  const std::optional<double> best = BestResult(others);
  if (!best || curve.samples.empty() || BestOf(curve.samples) <= *best) return false;
  const double position = curve.samples.back().position;
  const double end = EndOf(others);
  if (position >= end) return false;
  const std::optional<Forecast> forecast = ForecastOf(space, curve, others, kFewest);
  // The less there is left to save, the less risk is worth taking.
  return forecast && forecast->chance_of_best < kVeryUnlikely * (1 - (position / end));
}

std::optional<Curve::Sample> ConvexDefeat(const Space& space, const Curve& curve,
                                          const std::vector<Curve>& others, ConvexRule rule) {
  if (rule.least_samples == 0) rule.least_samples = 5;
  const std::optional<double> best = BestResult(others);
  const size_t finished = std::ranges::count(others, Curve::State::kFinished, &Curve::state);
  if (!best || finished <= rule.least_samples || curve.samples.size() < rule.least_samples)
    return std::nullopt;
  const double end = rule.last_position > 0 ? rule.last_position : EndOf(others);
  const Curve::Sample last = curve.samples.back();
  const bool flat = std::ranges::all_of(
      curve.samples, [&](const Curve::Sample& sample) { return sample.loss == last.loss; });
  const double start = rule.least_position > 0 ? rule.least_position : end / 10;
  if (flat || last.position <= start || last.position >= end) return std::nullopt;

  // A convex curve falls ever more slowly, so it ends above any line that continues it.
  const size_t window = std::min(std::max<size_t>(rule.least_samples, 2), curve.samples.size());
  double slope = 0;
  for (const Curve::Sample& sample : std::span(curve.samples).last(window)) {
    if (sample.position < last.position)
      slope = std::min(slope, (last.loss - sample.loss) / (last.position - sample.position));
  }
  const double at_best =
      std::min(BestOf(curve.samples), last.loss + (slope * (end - last.position)));
  if (at_best <= *best) return std::nullopt;
  const std::optional<Forecast> forecast = ForecastOf(space, curve, others, 1);
  return Curve::Sample{.position = end,
                       .loss = forecast ? std::max(forecast->final_loss, at_best) : at_best};
}

}  // namespace shunter::search
