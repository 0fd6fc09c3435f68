#include "search/forecast.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "search/climb.h"
#include "search/normal.h"

namespace shunter::search {
namespace {

using Eigen::Index;
using Curves = std::vector<const Curve*>;

// The lowest loss of the last fifth of the curve up to `position`, so that one bad sample does not
// count.
double LevelAt(const Curve& curve, double position) {
  const std::span<const Curve::Sample> samples = curve.UpTo(position);
  if (samples.empty()) return curve.samples.front().loss;
  return BestOf(curve.keeps_best ? samples : samples.last(1 + ((samples.size() - 1) / 5)));
}

// Measures losses from the best result, in units of how far curves typically are from it. It is
// logarithmic beyond a few units, so a curve that diverged does not outweigh the rest.
class LossScale {
 public:
  LossScale(double best, const Curves& curves, double position) : best_(best) {
    constexpr double kMediansInUnit = 2;
    std::vector<double> gaps;
    for (const Curve* curve : curves) {
      if (const double gap = std::abs(LevelAt(*curve, position) - best); gap > 0)
        gaps.push_back(std::min(gap, kLargest));
    }
    if (gaps.empty()) return;
    const auto median = gaps.begin() + (std::ssize(gaps) / 2);
    std::ranges::nth_element(gaps, median);
    unit_ = kMediansInUnit * *median;
  }

  double Scaled(double loss) const {
    return std::clamp(std::asinh((loss - best_) / unit_), -kFarthest, kFarthest);
  }
  double Loss(double scaled) const {
    return std::clamp(best_ + (unit_ * std::sinh(scaled)), -kLargest, kLargest);
  }
  // The derivative of Loss().
  double Slope(double scaled) const { return std::min(unit_ * std::cosh(scaled), kLargest); }

 private:
  static constexpr double kFarthest = 50;
  static constexpr double kLargest = 1e300;

  double best_;
  double unit_ = 1e-100;
};

// How a curve stands at some position.
struct Standing {
  // The scaled loss.
  double level = 0;
  // How far that fell over the second half of the curve so far.
  double pace = 0;
  // A curve that is far behind or still falling has more left to change.
  double room = 0;
  Vector input;
};

Standing StandingOf(const Space& space, const Curve& curve, const LossScale& scale,
                    double position) {
  constexpr double kLeastRoom = 0.22;
  const double halfway = std::midpoint(curve.samples.front().position, position);
  const double level = scale.Scaled(LevelAt(curve, position));
  const double pace = scale.Scaled(LevelAt(curve, halfway)) - level;
  return {.level = level,
          .pace = pace,
          .room = std::hypot(kLeastRoom, level, pace),
          .input = Encode(space, curve.point)};
}

// The terms of the covariance of what two curves have yet to change. The last two are noise.
enum CurveTerm : uint8_t { kByAll, kByLevel, kByPace, kByPoint, kByStanding, kByLuck, kJitter };
constexpr Index kCurveTerms = 7;
using Terms = Eigen::Matrix<double, Eigen::Dynamic, kCurveTerms>;

// The unweighted terms of `one` with each of `others`, which may include it. `reach` is how much of
// a curve is still to come.
Terms TermsOf(const Standing& one, std::span<const Standing> others, double reach) {
  constexpr double kRelevance = 8;
  const double relevance = kRelevance / static_cast<double>(std::max<Index>(one.input.size(), 1));
  Terms terms(others.size(), kCurveTerms);
  for (Index i = 0; const Standing& other : others) {
    const double same = &other == &one ? 1 : 0;
    const double apart = relevance * (other.input - one.input).array().square().min(1.0).sum();
    const double unlike = std::pow(other.level - one.level, 2) + std::pow(other.pace - one.pace, 2);
    terms.row(i++) << 1, other.level * one.level, other.pace * one.pace, apart, unlike, same, same;
  }
  for (const CurveTerm term : {kByPoint, kByStanding})
    terms.col(term) = Matern(terms.col(term)).value;
  for (Index i = 0; const Standing& other : others)
    terms.row(i++).segment<3>(kByPoint) *= other.room * one.room;
  terms.leftCols<kJitter>() *= reach * reach;
  return terms;
}

// `pairs` has a row for each entry of the matrix.
Matrix CovarianceOf(const Terms& pairs, const Vector& variances, Index size) {
  const Vector entries = pairs * variances;
  return entries.reshaped(size, size);
}

// The variance of each term, at the mode of the posterior.
Vector FitVariances(const Terms& pairs, const Vector& changes) {
  constexpr double kSpread = 1.4;
  const Index n = changes.size();
  Array centre(kCurveTerms);
  centre << -5.5, -4.5, -2, -5.5, -6, -6, -5.5;
  // The priors are log-normal. The last score scales all terms together.
  const auto variances_at = [&](const Vector& scores) -> Vector {
    return (centre + kSpread * (scores.head(kCurveTerms).array() + scores[kCurveTerms])).exp();
  };
  const auto misfit = [&](const Vector& scores, Vector& gradient) {
    const Vector variances = variances_at(scores);
    const Eigen::LLT<Matrix> factor(CovarianceOf(pairs, variances, n));
    if (factor.info() != Eigen::Success) return HUGE_VAL;
    const Vector weights = factor.solve(changes);
    const Matrix by_pair = factor.solve(Matrix::Identity(n, n)) - weights * weights.transpose();
    const Vector by_term =
        0.5 * kSpread * (pairs.transpose() * by_pair.reshaped()).cwiseProduct(variances);
    gradient = scores;
    gradient.head(kCurveTerms) += by_term;
    gradient[kCurveTerms] += by_term.sum();
    return (0.5 * (changes.dot(weights) + scores.squaredNorm())) +
           factor.matrixLLT().diagonal().array().log().sum();
  };
  Vector scores = Vector::Zero(kCurveTerms + 1);
  Minimise(misfit,
           {.lower = scores.array() - 3,
            .upper = scores.array() + 3,
            .most_evaluations = 10,
            .tolerance = 0.05},
           scores);
  return variances_at(scores);
}

// It is about 4 at the first sample, and falls with the logarithm of the position to 0 at the end.
double ReachOf(const Curves& finished, double position) {
  constexpr double kOffset = 0.02;
  double first = position;
  double end = position;
  for (const Curve* curve : finished) {
    first = std::min(first, curve->samples.front().position);
    end = std::max(end, curve->samples.back().position);
  }
  const double done = end > first ? (position - first) / (end - first) : 1;
  return std::log((1 + kOffset) / (done + kOffset));
}

// A Gaussian process of how much the `finished` curves changed after `position` gives a forecast
// for each of `wanted`.
std::vector<Forecast> Extrapolate(const Space& space, const Curves& wanted, const Curves& finished,
                                  double position, double best) {
  // Before any evidence, a curve is expected to keep this much of its pace.
  constexpr double kKeptPace = 0.3;
  const Index n = std::ssize(finished);
  Curves curves = finished;
  curves.insert(curves.end(), wanted.begin(), wanted.end());
  const LossScale scale(best, curves, position);
  const double reach = ReachOf(finished, position);
  const auto expected = [&](const Standing& one) {
    return one.level - (kKeptPace * reach * one.pace);
  };

  std::vector<Standing> known;
  for (const Curve* curve : finished) known.push_back(StandingOf(space, *curve, scale, position));
  Terms pairs(n * n, kCurveTerms);
  Vector changes(n);
  for (Index i = 0; i < n; ++i) {
    changes[i] = scale.Scaled(finished[i]->result) - expected(known[i]);
    pairs.middleRows(i * n, n) = TermsOf(known[i], known, reach);
  }
  const Vector variances = FitVariances(pairs, changes);
  const Eigen::LLT<Matrix> factor(CovarianceOf(pairs, variances, n));

  std::vector<Forecast> forecasts;
  for (const Curve* curve : wanted) {
    const Standing standing = StandingOf(space, *curve, scale, position);
    const Vector covariances = TermsOf(standing, known, reach) * variances;
    const double prior = TermsOf(standing, {&standing, 1}, reach).row(0).dot(variances);
    const Vector shares = factor.solve(covariances);
    // The variances themselves are unsure while the finished curves are few.
    const double doubt = 1 + (0.5 / static_cast<double>(n));
    const double spread = std::sqrt(doubt * std::max(prior - shares.dot(covariances), 1e-12));
    double mean = expected(standing) + shares.dot(changes);
    if (curve->keeps_best) mean = std::min(mean, standing.level);
    forecasts.push_back({.final_loss = scale.Loss(mean),
                         .deviation = spread * scale.Slope(mean),
                         .chance_of_best = std::exp(LogProbability(-mean / spread).value)});
  }
  return forecasts;
}

// The newest finished curves that have a sample up to `position`.
Curves FinishedWithSampleBy(const std::vector<Curve>& curves, double position) {
  constexpr size_t kMaxFinished = 32;
  Curves found;
  for (const Curve& curve : std::views::reverse(curves)) {
    if (found.size() == kMaxFinished) break;
    if (curve.state == Curve::State::kFinished && !curve.UpTo(position).empty())
      found.push_back(&curve);
  }
  return found;
}

// Curves that stopped at about the same position share a model, which bounds the work.
void ForecastInGroups(const Space& space, std::vector<Curve>& curves, double best) {
  constexpr double kAboutTheSame = 0.8;
  std::vector<Curve*> stopped;
  for (Curve& curve : curves) {
    if (curve.state == Curve::State::kStopped && !curve.samples.empty()) stopped.push_back(&curve);
  }
  const auto done = [](const Curve* curve) { return curve->samples.back().position; };
  const auto left = [&, end = EndOf(curves)](const Curve* curve) {
    return std::max(end - done(curve), 0.0);
  };
  std::ranges::stable_sort(stopped, std::greater(), done);
  for (auto first = stopped.begin(); first != stopped.end();) {
    const auto last = std::find_if(first + 1, stopped.end(), [&](const Curve* curve) {
      return done(curve) < kAboutTheSame * done(*first) ||
             kAboutTheSame * left(curve) > left(*first);
    });
    const double position = done(last[-1]);
    if (const Curves finished = FinishedWithSampleBy(curves, position); !finished.empty()) {
      for (const Forecast& forecast : Extrapolate(space, {first, last}, finished, position, best))
        (*first++)->forecast = forecast;
    }
    first = last;
  }
}

}  // namespace

std::optional<Forecast> ForecastOf(const Space& space, const Curve& curve,
                                   const std::vector<Curve>& others, size_t fewest) {
  const std::optional<double> best = BestResult(others);
  if (curve.samples.empty() || !best) return std::nullopt;
  const double position = curve.samples.back().position;
  const Curves finished = FinishedWithSampleBy(others, position);
  if (finished.empty() || finished.size() < fewest) return std::nullopt;
  return Extrapolate(space, {&curve}, finished, position, *best).front();
}

void ForecastStopped(const Space& space, std::vector<Curve>& curves) {
  double least = HUGE_VAL;
  for (Curve& curve : curves) {
    curve.forecast.reset();
    if (curve.state != Curve::State::kNoResult) least = std::min(least, curve.result);
  }
  const double best = BestResult(curves).value_or(least);
  ForecastInGroups(space, curves, best);
  for (Curve& curve : curves) {
    if (curve.state != Curve::State::kStopped) continue;
    // With no finished curve to compare it with, it might have ended as well as the best.
    Forecast forecast = curve.forecast.value_or(
        Forecast{.final_loss = curve.result, .deviation = std::abs(curve.result - best)});
    forecast.final_loss = std::max(forecast.final_loss, std::min(best, curve.result));
    curve.forecast = forecast;
  }
}

}  // namespace shunter::search
