#include "search/classifier.h"

#include <algorithm>
#include <cmath>

#include "search/normal.h"

namespace shunter::search {
namespace {

using Eigen::Index;

// The variance by which the border is blurred, and the chance of failing in a feasible place.
constexpr double kBlur = 1e-7;
constexpr double kBadLuck = 0.05;
constexpr int kSweeps = 5;
// The kernel is chosen on so many trials at most.
constexpr Index kMaxCompared = 64;

// Each trial's outcome, as the Gaussian observation of the hidden value that has the same effect.
struct Sites {
  Vector precisions;
  // The observed values times their precisions.
  Vector pulls;
  // The logarithm of the chance that the other trials give each outcome, summed.
  double score = 0;
};

// The logarithm of an outcome's chance under a normal belief, and its first two derivatives by the
// belief's mean.
struct Tilt {
  double log_chance;
  double slope;
  double curvature;
};

Tilt TiltOf(bool failed, double mean, double variance) {
  const double scale = (failed ? 1 : -1) / std::sqrt(variance + kBlur);
  const double z = mean * scale;
  const Sloped side = LogProbability(z);
  const double deserved = (1 - kBadLuck) * std::exp(side.value);
  const double ratio = failed ? side.slope * deserved / (deserved + kBadLuck) : side.slope;
  return {.log_chance = failed ? std::log(deserved + kBadLuck) : side.value,
          .slope = ratio * scale,
          .curvature = -ratio * (z + ratio) * scale * scale};
}

Sites Propagate(Matrix covariance, const std::vector<bool>& failed) {
  constexpr double kLeastPrecision = 1e-6;
  const Index n = covariance.rows();
  Sites sites{.precisions = Vector::Zero(n), .pulls = Vector::Zero(n)};
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    sites.score = 0;
    for (Index i = 0; i < n; ++i) {
      // The belief at this trial without its own outcome.
      const Vector column = covariance.col(i);
      const double variance = 1 / ((1 / column[i]) - sites.precisions[i]);
      if (!(variance > 0) || std::isinf(variance)) continue;
      const double mean = variance * ((column.dot(sites.pulls) / column[i]) - sites.pulls[i]);
      const Tilt tilt = TiltOf(failed[i], mean, variance);
      sites.score += tilt.log_chance;

      const double narrowing = std::max(1 + (variance * tilt.curvature), 1e-4);
      const double precision = std::max(((1 / narrowing) - 1) / variance, kLeastPrecision);
      const double change = precision - sites.precisions[i];
      sites.precisions[i] = precision;
      sites.pulls[i] = (precision * (mean + (variance * tilt.slope))) + tilt.slope;
      covariance.noalias() -= (change / (1 + (change * column[i])) * column) * column.transpose();
    }
  }
  return sites;
}

// From borders that are nearly flat, as a limit on memory is, to small pockets.
std::vector<Kernel> Candidates(Index axis_count) {
  const Vector even = Vector::Constant(axis_count, 1 / static_cast<double>(axis_count));
  std::vector<Kernel> kernels;
  for (const auto& [relevance, trend] : {std::pair(0.1, 0.0), {1.0, 0.0}, {8.0, 0.3}})
    kernels.push_back(
        {.relevance = relevance * even, .level = 0, .signal = 1, .trend = trend * even});
  return kernels;
}

}  // namespace

GaussianProcess ClassifyFailures(const Axes& axes, const Matrix& inputs,
                                 const std::vector<bool>& failed) {
  const std::vector<Index> rows = EvenRows(inputs.rows(), kMaxCompared);
  const Matrix compared = inputs(rows, Eigen::all);
  std::vector<bool> outcomes;
  outcomes.reserve(rows.size());
  for (const Index row : rows) outcomes.push_back(failed[row]);

  const std::vector<Kernel> kernels = Candidates(inputs.cols());
  std::vector<Sites> fits;
  fits.reserve(kernels.size());
  for (const Kernel& kernel : kernels)
    fits.push_back(Propagate(CovarianceMatrix(kernel, axes, compared), outcomes));
  const size_t best = std::ranges::max_element(fits, {}, &Sites::score) - fits.begin();
  const Sites sites = compared.rows() == inputs.rows()
                          ? fits[best]
                          : Propagate(CovarianceMatrix(kernels[best], axes, inputs), failed);
  const Vector noises = sites.precisions.cwiseMax(1e-6).cwiseInverse();
  return {axes,
          {.kernel = kernels[best], .noise = kBlur},
          inputs,
          sites.pulls.cwiseProduct(noises),
          noises};
}

}  // namespace shunter::search
