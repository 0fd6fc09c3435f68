#include "search/kernel.h"

namespace shunter::search {
namespace {

using Eigen::Index;

// Categories are whole numbers, so a gap between two is at least 1, and no other gap is more.
auto SquaredGaps(double x, const auto& others) { return (others - x).square().min(1.0); }

// The first two Legendre polynomials, on 0 to 1.
auto Line(const auto& x) { return (2 * x) - 1; }
auto Parabola(const auto& x) { return (6 * x * (x - 1)) + 1; }

auto NumericTrends(double x, const auto& others) {
  return (Line(x) * Line(others)) + (Parabola(x) * Parabola(others));
}

// The symmetric matrix of a value for each pair. A pair on the diagonal has its input twice, so it
// counts double.
Matrix Unpacked(const Vector& by_pair, Index n) {
  Matrix lower = Matrix::Zero(n, n);
  for (Index i = 0, start = 0; i < n; start += n - i++)
    lower.col(i).tail(n - i) = by_pair.segment(start, n - i);
  return lower + lower.transpose();
}

}  // namespace

Matern::Matern(const Array& squared_distances) {
  const Array r = (5 * squared_distances).sqrt();
  const Array decay = (-r).exp();
  value = (1 + r + r.square() * (1.0 / 3)) * decay;
  slope = (-5.0 / 6) * (1 + r) * decay;
}

void Covariances(const Kernel& kernel, const Axes& axes, const Matrix& inputs, const Vector& x,
                 Vector& covariances, Matrix* jacobian) {
  Array distances = Array::Zero(inputs.rows());
  covariances.setConstant(inputs.rows(), kernel.level);
  for (Index axis = 0; axis < x.size(); ++axis) {
    const auto others = inputs.col(axis).array();
    distances += kernel.relevance[axis] * SquaredGaps(x[axis], others);
    if (axes[axis]) {
      covariances.array() += kernel.trend[axis] * (1 - SquaredGaps(x[axis], others));
    } else {
      covariances.array() += kernel.trend[axis] * NumericTrends(x[axis], others);
    }
  }
  const Matern matern(distances);
  covariances.array() += kernel.signal * matern.value;
  if (jacobian == nullptr) return;

  jacobian->setZero(inputs.rows(), x.size());
  for (Index axis = 0; axis < x.size(); ++axis) {
    if (axes[axis]) continue;
    const auto others = inputs.col(axis).array();
    jacobian->col(axis) =
        (2 * kernel.signal * kernel.relevance[axis]) * matern.slope * (x[axis] - others) +
        kernel.trend[axis] * (2 * Line(others) + 6 * Line(x[axis]) * Parabola(others));
  }
}

Matrix CovarianceMatrix(const Kernel& kernel, const Axes& axes, const Matrix& inputs) {
  Matrix covariance(inputs.rows(), inputs.rows());
  Vector column;
  for (Index i = 0; i < inputs.rows(); ++i) {
    Covariances(kernel, axes, inputs, inputs.row(i), column, nullptr);
    covariance.col(i) = column;
  }
  return covariance;
}

double Variance(const Kernel& kernel, const Axes& axes, const Vector& x, Vector* gradient) {
  double variance = kernel.level + kernel.signal;
  if (gradient != nullptr) gradient->setZero(x.size());
  for (Index axis = 0; axis < x.size(); ++axis) {
    variance += kernel.trend[axis] * (axes[axis] ? 1 : NumericTrends(x[axis], x[axis]));
    if (gradient != nullptr && !axes[axis])
      (*gradient)[axis] = kernel.trend[axis] * Line(x[axis]) * (4 + (12 * Parabola(x[axis])));
  }
  return variance;
}

PairTerms::PairTerms(const Axes& axes, const Matrix& inputs)
    : squared_gaps(inputs.rows() * (inputs.rows() + 1) / 2, inputs.cols()),
      trends(squared_gaps.rows(), inputs.cols()) {
  for (Index axis = 0; axis < inputs.cols(); ++axis) {
    for (Index i = 0, start = 0; i < inputs.rows(); start += inputs.rows() - i++) {
      const Array others = inputs.col(axis).tail(inputs.rows() - i);
      const double x = inputs(i, axis);
      squared_gaps.col(axis).segment(start, others.size()) = SquaredGaps(x, others);
      if (axes[axis]) {
        trends.col(axis).segment(start, others.size()) = 1 - SquaredGaps(x, others);
      } else {
        trends.col(axis).segment(start, others.size()) = NumericTrends(x, others);
      }
    }
  }
}

Matrix GradientByInputs(const Kernel& kernel, const Matrix& inputs, const Vector& by_pair,
                        const Vector& by_distance) {
  const Matrix pairs = Unpacked(by_pair, inputs.rows());
  const Matrix distances = Unpacked(by_distance, inputs.rows());
  const Matrix lines = Line(inputs.array());
  const Matrix parabolas = Parabola(inputs.array());
  const Vector totals = distances.rowwise().sum();
  const Matrix by_gaps = 2 * (totals.asDiagonal() * inputs - distances * inputs);
  const Matrix by_trends = 2 * pairs * lines + 6 * lines.cwiseProduct(pairs * parabolas);
  return by_gaps * kernel.relevance.asDiagonal() + by_trends * kernel.trend.asDiagonal();
}

}  // namespace shunter::search
