#include "search/surrogate.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

namespace shunter::search {
namespace {

using Eigen::Index;
using Fit = Surrogate::Fit;

constexpr double kSurrogateLevelVariance = 4;

// The logarithms that are fitted. One for each decision's own weight may follow.
enum SurrogateSlot : uint8_t { kAlone, kTogether, kSurrogateNoise, kWeight, kFirstDecision };

// A row for each of `rows`, and a column for each of `columns`.
Eigen::MatrixXf Distances(const Codes& rows, const Codes& columns, const Eigen::VectorXf& weights) {
  // The columns mostly have the codes of the first, so only their differences from it are added.
  Eigen::ArrayXXf first_gaps(rows.rows(), rows.cols());
  for (Index i = 0; i < rows.cols(); ++i) first_gaps.col(i) = Gaps(rows.col(i), columns(0, i));
  const Eigen::VectorXf to_first = first_gaps.matrix() * weights;
  Eigen::MatrixXf distances = to_first.replicate(1, columns.rows());
  for (Index j = 1; j < columns.rows(); ++j) {
    for (Index i = 0; i < rows.cols(); ++i) {
      if (columns(j, i) == columns(0, i)) continue;
      distances.col(j).array() +=
          weights[i] * (Gaps(rows.col(i), columns(j, i)) - first_gaps.col(i));
    }
  }
  return distances;
}

double VarianceOf(const Fit& fit) {
  return kSurrogateLevelVariance + (fit.alone * fit.weights.cast<double>().sum()) + fit.together;
}

Matrix CovariancesAt(const Fit& fit, const Eigen::MatrixXf& distances) {
  const Eigen::ArrayXXf likeness = (-distances.array()).exp();
  return (VarianceOf(fit) - fit.together) - fit.alone * distances.array().cast<double>() +
         fit.together * likeness.cast<double>();
}

// The negative logarithm of the hyperparameters' posterior density.
class Misfit {
 public:
  Misfit(Codes codes, Vector values) : codes_(std::move(codes)), values_(std::move(values)) {
    plain_ = Distances(codes_, codes_, Eigen::VectorXf::Ones(codes_.cols()));
    // With more decisions, so few trials could not tell which of them matter.
    constexpr Index kMaxWeighed = 24;
    const Index count = kFirstDecision + (codes_.cols() <= kMaxWeighed ? codes_.cols() : 0);
    // The priors are normal. The typical pair lies a distance of 1 apart.
    centre_ = Vector::Zero(count);
    spread_ = Vector::Constant(count, 0.7);
    centre_.head<kFirstDecision>() << -1, -0.5, -4, -std::log(std::max(plain_.mean(), 1e-3F));
    spread_.head<kFirstDecision>() << 1, 1, 1.5, 0.7;
  }

  double operator()(const Vector& logs, Vector& gradient) const {
    const Fit fit = Unpack(logs);
    const Index n = values_.size();
    const bool weighs_each = logs.size() > kFirstDecision;
    const Eigen::MatrixXf distances =
        weighs_each ? Distances(codes_, codes_, fit.weights) : fit.weights[0] * plain_;
    const Eigen::LLT<Matrix> factor(CovariancesAt(fit, distances) +
                                    fit.noise * Matrix::Identity(n, n));
    if (factor.info() != Eigen::Success) return HUGE_VAL;
    const Vector influence = factor.solve(values_);
    const Vector scores = (logs - centre_).cwiseQuotient(spread_);
    gradient = scores.cwiseQuotient(spread_);

    // The value's derivative by the covariance of each pair, and by their distance.
    const Eigen::ArrayXXd by_pair =
        0.5 * (factor.solve(Matrix::Identity(n, n)) - influence * influence.transpose());
    const Eigen::ArrayXXd together = fit.together * (-distances.array()).exp().cast<double>();
    const Eigen::ArrayXXf by_distance = (-by_pair * (together + fit.alone)).cast<float>();
    const double by_weight = fit.alone * by_pair.sum();
    const double total = fit.weights.cast<double>().sum();
    gradient[kAlone] +=
        (by_weight * total) - (fit.alone * (by_pair * distances.array().cast<double>()).sum());
    gradient[kTogether] += (by_pair * together).sum();
    gradient[kSurrogateNoise] += fit.noise * by_pair.matrix().trace();
    gradient[kWeight] += (by_weight * total) + (by_distance * distances.array()).sum();
    for (Index i = 0; weighs_each && i < codes_.cols(); ++i) {
      double sum = by_weight;
      for (Index j = 0; j < n; ++j)
        sum += (by_distance.col(j) * Gaps(codes_.col(i), codes_(j, i))).sum();
      gradient[kFirstDecision + i] += fit.weights[i] * sum;
    }
    return (0.5 * (values_.dot(influence) + scores.squaredNorm())) +
           factor.matrixLLT().diagonal().array().log().sum();
  }

  Fit MostLikely() const {
    Vector logs = centre_;
    Minimise(std::cref(*this),
             {.lower = centre_ - 3 * spread_,
              .upper = centre_ + 3 * spread_,
              .most_evaluations = 14,
              .tolerance = 1e-2},
             logs);
    return Unpack(logs);
  }

 private:
  Fit Unpack(const Vector& logs) const {
    Vector weights = Vector::Constant(codes_.cols(), logs[kWeight]);
    if (logs.size() > kFirstDecision) weights += logs.tail(codes_.cols());
    return {.weights = weights.array().exp().cast<float>(),
            .alone = std::exp(logs[kAlone]),
            .together = std::exp(logs[kTogether]),
            .noise = std::exp(logs[kSurrogateNoise])};
  }

  Codes codes_;
  Vector values_;
  // With every weight 1.
  Eigen::MatrixXf plain_;
  Vector centre_;
  Vector spread_;
};

}  // namespace

Surrogate::Surrogate(Codes codes, const Vector& values)
    : codes_(std::move(codes)),
      centre_(values.mean()),
      unit_(std::max(std::sqrt((values.array() - centre_).square().mean()), 1e-6)) {
  constexpr Index kMaxFitted = 64;
  const Vector scaled = (values.array() - centre_) / unit_;
  const Index n = scaled.size();
  const Index fitted = std::min(n, kMaxFitted);
  fit_ = Misfit(codes_.topRows(fitted), scaled.head(fitted)).MostLikely();
  const Matrix covariance = CovariancesAt(fit_, Distances(codes_, codes_, fit_.weights));
  Eigen::LLT<Matrix> factor(covariance + fit_.noise * Matrix::Identity(n, n));
  while (factor.info() != Eigen::Success)
    factor.compute(covariance + (fit_.noise *= 10) * Matrix::Identity(n, n));
  factor_ = factor.matrixL();
  influence_ = factor.solve(scaled);
}

Surrogate::Beliefs Surrogate::Predict(const Codes& candidates) const {
  Matrix covariances = CovariancesAt(fit_, Distances(codes_, candidates, fit_.weights));
  const Vector means = covariances.transpose() * influence_;
  factor_.triangularView<Eigen::Lower>().solveInPlace(covariances);
  const Vector explained = covariances.colwise().squaredNorm();
  return {.means = centre_ + unit_ * means.array(),
          .deviations = unit_ * (VarianceOf(fit_) - explained.array()).max(1e-6).sqrt()};
}

Vector Surrogate::Slopes(const Codebook& book, const Codes& from) const {
  const Eigen::ArrayXd likeness =
      (-Distances(codes_, from, fit_.weights).array()).exp().cast<double>();
  const Eigen::ArrayXf by_distance =
      (-unit_ * influence_.array() * (fit_.alone + fit_.together * likeness)).cast<float>();
  Vector slopes(book.CellCount());
  Index i = -1;
  float before = 0;
  for (Index cell = 0; cell < slopes.size(); ++cell) {
    const auto pull = [&](float code) { return (by_distance * Gaps(codes_.col(i), code)).sum(); };
    if (std::cmp_not_equal(book.DecisionOf(cell), i)) before = pull(from(0, ++i));
    slopes[cell] = fit_.weights[i] * (pull(book.CodeOf(cell)) - before);
  }
  return slopes;
}

void Surrogate::Assume(const Codes& candidates) {
  const Index known = codes_.rows();
  const Index all = known + candidates.rows();
  codes_.conservativeResize(all, Eigen::NoChange);
  codes_.bottomRows(candidates.rows()) = candidates;
  influence_.conservativeResizeLike(Vector::Zero(all));
  factor_.conservativeResizeLike(Matrix::Zero(all, all));
  const Matrix covariances = CovariancesAt(fit_, Distances(codes_, candidates, fit_.weights));
  for (Index n = known; n < all; ++n) {
    const Vector row = factor_.topLeftCorner(n, n).triangularView<Eigen::Lower>().solve(
        covariances.col(n - known).head(n));
    factor_.row(n).head(n) = row;
    factor_(n, n) = std::sqrt(std::max(VarianceOf(fit_) - row.squaredNorm(), 0.0) + fit_.noise);
  }
}

}  // namespace shunter::search
