#include "search/trend.h"

#include <algorithm>
#include <utility>

namespace shunter::search {

Departures::Departures(const Codebook* book, const Point& centre) : book_(book) {
  for (size_t i = 0; i < centre.size(); ++i) centre_.push_back(book->CellOf(i, centre[i]));
}

void Departures::Add(const Point& point) {
  size_t end = cells_.size();
  cells_.resize(end + point.size());
  // Without a branch, which could not be predicted.
  for (size_t i = 0; i < point.size(); ++i) {
    cells_[end] = book_->CellOf(i, point[i]);
    end += static_cast<size_t>(cells_[end] != centre_[i]);
  }
  cells_.resize(end);
  ends_.push_back(cells_.size());
}

Vector Departures::Sums(const Vector& effects) const {
  Vector sums(ends_.size());
  for (size_t row = 0, at = 0; row < ends_.size(); ++row) {
    double sum = 0;
    for (; at < ends_[row]; ++at) sum += effects[cells_[at]];
    sums[row] = sum;
  }
  return sums;
}

Vector Departures::Totals(const Vector& values) const {
  Vector totals = Vector::Zero(book_->CellCount());
  for (size_t row = 0, at = 0; row < ends_.size(); ++row) {
    for (const double value = values[row]; at < ends_[row]; ++at) totals[cells_[at]] += value;
  }
  return totals;
}

Vector Departures::EffectsOn(const Vector& values) const {
  constexpr int kSteps = 10;
  constexpr double kRidge = 1;
  // What the decisions do together, which this model misses, grows with their number.
  const Vector distances = Sums(Vector::Ones(book_->CellCount()));
  const Vector weights =
      (1 + (distances.array() / std::max(distances.mean(), 1.0)).square()).inverse();
  // Taking the mean out fits a constant too.
  const auto weighted = [&](const Vector& rows) -> Vector {
    return weights.array() * (rows.array() - (weights.dot(rows) / weights.sum()));
  };

  // Conjugate gradients, with the cells' weights as the preconditioner.
  const Vector scale = (Totals(weights).array() + kRidge).inverse();
  Vector effects = Vector::Zero(book_->CellCount());
  Vector residual = Totals(weighted(values));
  Vector direction = scale.cwiseProduct(residual);
  double size = residual.dot(direction);
  for (int step = 0; step < kSteps && size > 1e-12; ++step) {
    const Vector change = Totals(weighted(Sums(direction))) + kRidge * direction;
    const double length = size / direction.dot(change);
    effects += length * direction;
    residual -= length * change;
    const double before = std::exchange(size, residual.dot(scale.cwiseProduct(residual)));
    direction = scale.cwiseProduct(residual) + (size / before) * direction;
  }
  return effects;
}

}  // namespace shunter::search
