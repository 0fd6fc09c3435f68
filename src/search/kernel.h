#pragma once

#include <vector>

#include "search/minimise.h"

namespace shunter::search {

using Array = Eigen::ArrayXd;

// For each axis of a model's inputs, whether its values are categories, which are the same or not.
// The other axes run from 0 to 1.
using Axes = std::vector<bool>;

// The covariance of a loss at two places: a constant, a Matérn 5/2 term with a length for each
// axis, and a trend. The trend is a parabola along each numeric axis and an offset for each
// category. It carries what is learned about one parameter to places far from any trial.
struct Kernel {
  // 1 / length², for each axis.
  Vector relevance;
  // The variances of the three terms; that of the trend for each axis.
  double level = 1;
  double signal = 1;
  Vector trend;
};

// The Matérn term at squared distances, and its derivative by them.
struct Matern {
  explicit Matern(const Array& squared_distances);

  Array value;
  Array slope;
};

// Sets `covariances` to those of `x` with each row of `inputs`, and `jacobian`, unless it is null,
// to their derivatives by `x`.
void Covariances(const Kernel& kernel, const Axes& axes, const Matrix& inputs, const Vector& x,
                 Vector& covariances, Matrix* jacobian);
Matrix CovarianceMatrix(const Kernel& kernel, const Axes& axes, const Matrix& inputs);
// That of `x` with itself, and its gradient.
double Variance(const Kernel& kernel, const Axes& axes, const Vector& x, Vector* gradient);

// For fitting: the unweighted terms of every pair of inputs, a column for each axis. Pairs come in
// the order of a lower triangle's columns, with the diagonal.
struct PairTerms {
  PairTerms(const Axes& axes, const Matrix& inputs);

  Matrix squared_gaps;
  Matrix trends;
};

// The derivative of some value by each entry of `inputs`, from its derivatives by the covariance
// and by the squared distance of each pair. It means nothing for an axis of categories.
Matrix GradientByInputs(const Kernel& kernel, const Matrix& inputs, const Vector& by_pair,
                        const Vector& by_distance);

}  // namespace shunter::search
