#include "search/fit.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace shunter::search {
namespace {

using Eigen::Index;

// The relevance of each axis follows these, and then the skew of each.
enum Slot : uint8_t { kSignal, kTrend, kNoise, kNoiseGrowth, kGoodBend, kBadBend, kFirstAxis };

// Wide, so that far from any trial the model expects the general level of the space, and not that
// of the good region where trials crowd.
constexpr double kLevelVariance = 10;

// A normal distribution, cut off at two bounds.
struct Belief {
  double centre;
  double spread;
  double lower;
  double upper;
};

constexpr Belief Around(double centre, double spread, double lower, double upper) {
  return {.centre = centre, .spread = spread, .lower = lower, .upper = upper};
}

Belief BeliefOf(Index slot, const Axes& axes, Noise noise) {
  if (const Index axis = slot - kFirstAxis - std::ssize(axes); axis >= 0)
    return axes[axis] ? Around(0, 1, 0, 0) : Around(0, 1.5, -3, 3);
  switch (slot) {
    case kSignal:
      return Around(0.5, 1.5, -6, 6);
    case kTrend:
      return Around(-1.7, 1.5, -8, 5);
    case kNoise:
      if (noise == Noise::kHigh) return Around(-3, 2, -8, 1);
      return Around(noise == Noise::kLow ? -9 : -6, 3, -16, 1);
    case kNoiseGrowth:
      return Around(-6, 3, -16, 0);
    case kGoodBend:
      return Around(0, 1.5, -2, 8);
    case kBadBend:
      return Around(2, 1.5, -3, 12);
    default:
      // The more axes there are, the less each is likely to matter. A change of category spans a
      // whole axis, which two numbers seldom do.
      const double alone = axes[slot - kFirstAxis] ? 0 : 1.5;
      return Around(alone - std::log(static_cast<double>(axes.size())), 1.5, -9, 9);
  }
}

double Badness(double warped) { return std::max(warped + 0.5, 0.0); }

}  // namespace

double Hyperparameters::NoiseAt(double warped) const {
  return noise + (noise_growth * Badness(warped) * Badness(warped));
}

Matrix Hyperparameters::Skewed(const Matrix& inputs) const {
  if (skews.size() == 0) return inputs;
  return (inputs.array().rowwise() * skews.transpose()) /
         (1 + inputs.array().rowwise() * (skews - 1).transpose());
}

Evidence::Evidence(const Axes& axes, const Matrix& inputs, Vector losses, Vector deviations,
                   Noise noise)
    : axes_(axes), inputs_(inputs), losses_(std::move(losses)), deviations_(std::move(deviations)) {
  const Index count = kFirstAxis + (2 * inputs.cols());
  centre_.resize(count);
  spread_.resize(count);
  // BFGS needs about a step for each unknown.
  descent_ = {.lower = Vector(count),
              .upper = Vector(count),
              .most_evaluations = static_cast<int>(std::clamp<Index>(count, 24, 48)),
              .tolerance = 3e-3};
  for (Index slot = 0; slot < count; ++slot) {
    const Belief belief = BeliefOf(slot, axes, noise);
    centre_[slot] = belief.centre;
    spread_[slot] = belief.spread;
    descent_.lower[slot] = belief.lower;
    descent_.upper[slot] = belief.upper;
  }
}

Hyperparameters Evidence::Unpack(const Vector& logs) const {
  const Vector relevance = logs.segment(kFirstAxis, inputs_.cols()).array().exp();
  return {.kernel = {.relevance = relevance,
                     .level = kLevelVariance,
                     .signal = std::exp(logs[kSignal]),
                     .trend = relevance * (std::exp(logs[kTrend]) / relevance.sum())},
          .warp = Warp(losses_, logs[kGoodBend], logs[kBadBend]),
          .noise = std::exp(logs[kNoise]),
          .noise_growth = std::exp(logs[kNoiseGrowth]),
          .skews = logs.tail(inputs_.cols()).array().exp()};
}

double Evidence::Prior(const Vector& logs, Vector& gradient) const {
  // The axes' relevances share a part of their variance: a loss tends to be rough or smooth all
  // over.
  constexpr double kShared = 0.3;
  const Array scores = (logs - centre_).array() / spread_.array();
  const Index axes = inputs_.cols();
  Array pull = scores;
  pull.segment(kFirstAxis, axes) -= scores.segment(kFirstAxis, axes).sum() * kShared /
                                    (1 + (kShared * static_cast<double>(axes)));
  gradient = pull / spread_.array();
  // Most axes need no skew and a few need much, so its prior also has a peak at 0.
  constexpr double kSkewCost = 2.5;
  const Array sizes = (logs.tail(axes).array().square() + 0.02).sqrt();
  gradient.tail(axes).array() += kSkewCost * logs.tail(axes).array() / sizes;
  return (0.5 * (scores * pull).sum()) + (kSkewCost * sizes.sum());
}

double Evidence::operator()(const Vector& logs, Vector& gradient) const {
  const Hyperparameters fit = Unpack(logs);
  const Kernel& kernel = fit.kernel;
  const Index n = losses_.size();
  const Vector targets = fit.warp(losses_);
  const Vector doubts = fit.warp.Variances(losses_, deviations_);
  const Matrix places = fit.Skewed(inputs_);
  const PairTerms pairs(axes_, places);
  const Matern matern(pairs.squared_gaps * kernel.relevance);
  const Vector packed =
      (pairs.trends * kernel.trend).array() + kernel.signal * matern.value + kernel.level;
  Matrix covariance(n, n);
  for (Index i = 0, start = 0; i < n; start += n - i++) {
    covariance.col(i).tail(n - i) = packed.segment(start, n - i);
    covariance(i, i) += fit.NoiseAt(targets[i]) + doubts[i];
  }
  const Eigen::LLT<Eigen::Ref<Matrix>> factor(covariance);
  if (factor.info() != Eigen::Success) return HUGE_VAL;
  const Vector weights = factor.solve(targets);
  const double value = (0.5 * targets.dot(weights)) + covariance.diagonal().array().log().sum() -
                       fit.warp.LogJacobian() + Prior(logs, gradient);

  // The value's derivative by the covariance of each pair.
  const Matrix inverse = factor.solve(Matrix::Identity(n, n));
  Vector by_pair(packed.size());
  Vector by_noise(n);
  for (Index i = 0, start = 0; i < n; start += n - i++) {
    by_pair.segment(start, n - i) = inverse.col(i).tail(n - i) - weights[i] * weights.tail(n - i);
    by_pair[start] /= 2;
    by_noise[i] = by_pair[start];
  }
  const Vector by_distance = by_pair.array() * matern.slope * kernel.signal;
  const Vector by_trend = (pairs.trends.transpose() * by_pair).cwiseProduct(kernel.trend);
  const Vector badness = targets.unaryExpr(&Badness);
  gradient[kSignal] += kernel.signal * by_pair.dot(matern.value.matrix());
  gradient[kTrend] += by_trend.sum();
  gradient[kNoise] += fit.noise * by_noise.sum();
  gradient[kNoiseGrowth] += fit.noise_growth * by_noise.dot(badness.cwiseAbs2());
  gradient.segment(kFirstAxis, by_trend.size()) +=
      (pairs.squared_gaps.transpose() * by_distance).cwiseProduct(kernel.relevance) + by_trend -
      kernel.relevance * (by_trend.sum() / kernel.relevance.sum());

  // A place `p` moves by p (1 - p) for each unit of the logarithm of its axis's skew.
  const Matrix moves = places.array() * (1 - places.array());
  gradient.tail(places.cols()) += GradientByInputs(kernel, places, by_pair, by_distance)
                                      .cwiseProduct(moves)
                                      .colwise()
                                      .sum()
                                      .transpose();

  const Vector by_target = weights + 2 * fit.noise_growth * by_noise.cwiseProduct(badness);
  for (const Slot bend : {kGoodBend, kBadBend}) {
    constexpr double kNudge = 1e-6;
    Vector nudged = logs;
    nudged[bend] += kNudge;
    const Warp warp(losses_, nudged[kGoodBend], nudged[kBadBend]);
    gradient[bend] += (by_target.dot(warp(losses_) - targets) +
                       by_noise.dot(warp.Variances(losses_, deviations_) - doubts) -
                       (warp.LogJacobian() - fit.warp.LogJacobian())) /
                      kNudge;
  }
  return value;
}

Hyperparameters Evidence::MostLikely() const {
  Vector logs = centre_;
  Minimise(std::cref(*this), descent_, logs);
  return Unpack(logs);
}

}  // namespace shunter::search
