#pragma once

#include "search/fit.h"

namespace shunter::search {

// A belief about a warped loss, without its noise.
struct Prediction {
  double mean = 0;
  double deviation = 0;
  // Empty unless they were asked for.
  Vector mean_gradient;
  Vector deviation_gradient;
};

// The indexes of at most `most` of `count` rows, evenly spaced from the first to the last.
std::vector<Eigen::Index> EvenRows(Eigen::Index count, Eigen::Index most);

class GaussianProcess {
 public:
  // `inputs` has a row for each loss. `deviations` are 0 for the losses that were measured.
  static GaussianProcess FitTo(const Axes& axes, const Matrix& inputs, const Vector& losses,
                               const Vector& deviations, Noise noise);
  // `targets` are already warped, and `noises` are their variances.
  GaussianProcess(Axes axes, Hyperparameters fit, const Matrix& inputs, const Vector& targets,
                  const Vector& noises);

  const Hyperparameters& Fit() const { return fit_; }
  Prediction Predict(const Vector& place, bool with_gradients = false) const;
  // Takes `warped` as an exact observation at `place`.
  void Assume(const Vector& place, double warped);

 private:
  Axes axes_;
  Hyperparameters fit_;
  // They are skewed.
  Matrix inputs_;
  // The inverse of the covariance's Cholesky factor, and the targets after it.
  Matrix whitener_;
  Vector whitened_;
};

}  // namespace shunter::search
