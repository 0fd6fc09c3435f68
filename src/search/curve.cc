#include "search/curve.h"

#include <algorithm>

namespace shunter::search {

std::span<const Curve::Sample> Curve::UpTo(double position) const {
  return {samples.begin(), std::ranges::upper_bound(samples, position, {}, &Sample::position)};
}

double BestOf(std::span<const Curve::Sample> samples) {
  return std::ranges::min(samples, {}, &Curve::Sample::loss).loss;
}

std::optional<double> BestResult(const std::vector<Curve>& curves) {
  std::optional<double> best;
  for (const Curve& curve : curves) {
    if (curve.state == Curve::State::kFinished && curve.safe)
      best = std::min(best.value_or(curve.result), curve.result);
  }
  return best;
}

double EndOf(const std::vector<Curve>& curves) {
  double end = 0;
  for (const Curve& curve : curves) {
    if (curve.state == Curve::State::kFinished && !curve.samples.empty())
      end = std::max(end, curve.samples.back().position);
  }
  return end;
}

}  // namespace shunter::search
