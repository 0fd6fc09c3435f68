#include "search/gaussian_process.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace shunter::search {
namespace {

using Eigen::Index;

// Of the signal. Below it, rounding decides.
constexpr double kLeastVariance = 1e-10;

}  // namespace

std::vector<Index> EvenRows(Index count, Index most) {
  std::vector<Index> rows(std::min(count, most));
  for (Index i = 1; i < std::ssize(rows); ++i) rows[i] = i * (count - 1) / (std::ssize(rows) - 1);
  return rows;
}

GaussianProcess GaussianProcess::FitTo(const Axes& axes, const Matrix& inputs, const Vector& losses,
                                       const Vector& deviations, Noise noise) {
  // Finding the hyperparameters is the costly part, and more rows change them little.
  constexpr Index kMaxFitted = 100;
  // So that no difference of two overflows.
  const Vector bounded = losses.cwiseMax(-1e300).cwiseMin(1e300);
  const std::vector<Index> rows = EvenRows(losses.size(), kMaxFitted);
  const Hyperparameters fit =
      Evidence(axes, inputs(rows, Eigen::all), bounded(rows), deviations(rows), noise).MostLikely();
  const Vector targets = fit.warp(bounded);
  const Vector noises = targets.unaryExpr([&](double z) { return fit.NoiseAt(z); });
  return {axes, fit, inputs, targets, noises + fit.warp.Variances(bounded, deviations)};
}

GaussianProcess::GaussianProcess(Axes axes, Hyperparameters fit, const Matrix& inputs,
                                 const Vector& targets, const Vector& noises)
    : axes_(std::move(axes)), fit_(std::move(fit)), inputs_(fit_.Skewed(inputs)) {
  const Index n = targets.size();
  Matrix covariance = CovarianceMatrix(fit_.kernel, axes_, inputs_);
  covariance.diagonal() += noises;
  Eigen::LLT<Matrix> factor(covariance);
  for (double jitter = kLeastVariance; factor.info() != Eigen::Success; jitter *= 10)
    factor.compute(covariance + jitter * Matrix::Identity(n, n));
  whitener_ = factor.matrixL().solve(Matrix::Identity(n, n));
  whitened_ = whitener_ * targets;
}

Prediction GaussianProcess::Predict(const Vector& place, bool with_gradients) const {
  const Vector x = fit_.Skewed(place.transpose()).transpose();
  const auto whitener = whitener_.triangularView<Eigen::Lower>();
  Vector covariances;
  Matrix jacobian;
  Vector prior_gradient;
  Covariances(fit_.kernel, axes_, inputs_, x, covariances, with_gradients ? &jacobian : nullptr);
  const double prior = Variance(fit_.kernel, axes_, x, with_gradients ? &prior_gradient : nullptr);
  const Vector explained = whitener * covariances;
  const double variance =
      std::max(prior - explained.squaredNorm(), kLeastVariance * fit_.kernel.signal);
  Prediction prediction{.mean = explained.dot(whitened_), .deviation = std::sqrt(variance)};
  if (!with_gradients) return prediction;
  prediction.mean_gradient = jacobian.transpose() * Vector(whitener.transpose() * whitened_);
  prediction.deviation_gradient =
      (prior_gradient / 2 - jacobian.transpose() * Vector(whitener.transpose() * explained)) /
      prediction.deviation;
  if (fit_.skews.size() == 0) return prediction;
  const Array stretch = fit_.skews / (1 + place.array() * (fit_.skews - 1)).square();
  prediction.mean_gradient.array() *= stretch;
  prediction.deviation_gradient.array() *= stretch;
  return prediction;
}

void GaussianProcess::Assume(const Vector& place, double warped) {
  const Vector x = fit_.Skewed(place.transpose()).transpose();
  const Index n = inputs_.rows();
  Vector covariances;
  Covariances(fit_.kernel, axes_, inputs_, x, covariances, nullptr);
  const Vector explained = whitener_.triangularView<Eigen::Lower>() * covariances;
  const double variance = Variance(fit_.kernel, axes_, x, nullptr) - explained.squaredNorm();
  const double pivot = std::sqrt(std::max(variance, 0.0) + (1e-7 * fit_.kernel.signal));
  const Vector row = whitener_.triangularView<Eigen::Lower>().transpose() * explained;
  whitener_.conservativeResizeLike(Matrix::Zero(n + 1, n + 1));
  whitener_.row(n).head(n) = -row / pivot;
  whitener_(n, n) = 1 / pivot;
  const double surprise = (warped - explained.dot(whitened_)) / pivot;
  whitened_.conservativeResize(n + 1);
  whitened_[n] = surprise;
  inputs_.conservativeResize(n + 1, Eigen::NoChange);
  inputs_.row(n) = x;
}

}  // namespace shunter::search
