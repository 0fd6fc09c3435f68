#pragma once

#include "search/minimise.h"

namespace shunter::search {

// A rising map from losses to values of mean 0 and variance 1. Over the range of the losses, taken
// as 0 to 1, it is log(u + a) - log(1 - u + b). A small `a` keeps a few terrible trials from
// flattening the rest, a small `b` tells apart trials near a ceiling, and with both large it is a
// straight line.
class Warp {
 public:
  Warp() = default;
  // The bends are log(a), with `a` in units of the median loss, and log(b).
  Warp(const Vector& losses, double good_bend, double bad_bend);

  // Beyond the range of the losses it goes on straight.
  double operator()(double loss) const;
  Vector operator()(const Vector& losses) const;
  // The variance, once warped, of each of `losses` if it has that standard deviation.
  Vector Variances(const Vector& losses, const Vector& deviations) const;
  // The sum of the logarithms of its slopes at the losses, but for a constant. It makes the
  // likelihoods of different warps comparable.
  double LogJacobian() const { return log_jacobian_; }

 private:
  double Bent(double unit) const;
  double Slope(double unit) const;

  double least_ = 0;
  double range_ = 1;
  double a_ = 1;
  double b_ = 1;
  double mean_ = 0;
  double deviation_ = 1;
  double log_jacobian_ = 0;
};

}  // namespace shunter::search
