#pragma once

#include "search/codebook.h"
#include "search/minimise.h"

namespace shunter::search {

// A Gaussian process over architectures, whose covariance depends only on the weighted sum D of
// their codes' gaps. It has a term that is linear in D, for what decisions do alone, and one in
// exp(-D), for what they do together.
class Surrogate {
 public:
  struct Beliefs {
    Vector means;
    // Without the noise.
    Vector deviations;
  };

  // Its hyperparameters come from the first rows.
  Surrogate(Codes codes, const Vector& values);

  Beliefs Predict(const Codes& candidates) const;
  // For each cell, to first order, how the mean changes if `from`, one row, moves to that cell.
  Vector Slopes(const Codebook& book, const Codes& from) const;
  // Takes it that these turn out as predicted.
  void Assume(const Codes& candidates);

  struct Fit {
    Eigen::VectorXf weights;
    double alone = 0;
    double together = 0;
    double noise = 0;
  };

 private:
  Codes codes_;
  // The values are modelled less this, and in this unit.
  double centre_;
  double unit_;
  Fit fit_;
  // The covariance's Cholesky factor, and the weight of each row in the mean.
  Matrix factor_;
  Vector influence_;
};

}  // namespace shunter::search
