#pragma once

#include "search/kernel.h"
#include "search/policy.h"
#include "search/warp.h"

namespace shunter::search {

// All that a Gaussian process needs beside its data.
struct Hyperparameters {
  Kernel kernel;
  Warp warp;
  // The variance of an observation's noise, and how much that grows for a bad one. Bad trials are
  // erratic, and the model should not bend to fit them.
  double noise = 0;
  double noise_growth = 0;
  // For each axis, how much it is stretched at its low end and squeezed at its high end before the
  // kernel sees it. Empty means 1 for all, which changes nothing.
  Array skews;

  double NoiseAt(double warped) const;
  // Of a row for each place.
  Matrix Skewed(const Matrix& inputs) const;
};

// The negative logarithm of the hyperparameters' posterior density, as a function of their
// logarithms.
class Evidence {
 public:
  // `inputs` has a row for each loss. `deviations` are 0 for the losses that were measured.
  Evidence(const Axes& axes, const Matrix& inputs, Vector losses, Vector deviations, Noise noise);

  double operator()(const Vector& logs, Vector& gradient) const;
  Hyperparameters Unpack(const Vector& logs) const;
  // The centre of the prior.
  const Vector& Centre() const { return centre_; }

  Hyperparameters MostLikely() const;

 private:
  double Prior(const Vector& logs, Vector& gradient) const;

  Axes axes_;
  Matrix inputs_;
  Vector losses_;
  Vector deviations_;
  Vector centre_;
  Vector spread_;
  Descent descent_;
};

}  // namespace shunter::search
