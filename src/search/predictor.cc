#include "search/predictor.h"

#include <algorithm>
#include <set>

namespace shunter::search {
namespace {

Vector ValuesOf(const Trials& trials, const std::function<double(const Trial&)>& value_of) {
  Vector values(trials.size());
  for (Eigen::Index i = 0; i < values.size(); ++i) values[i] = value_of(*trials[i]);
  return values;
}

}  // namespace

std::vector<const Point*> PointsOf(const Trials& trials) {
  std::vector<const Point*> points;
  points.reserve(trials.size());
  for (const Trial* trial : trials) points.push_back(&trial->point);
  return points;
}

Lessons::Lessons(const Codebook& codebook, const Trials& newest_first, const Trials& best_first)
    : book(&codebook), centre(&best_first.front()->point), far_cells(book, *centre) {
  constexpr size_t kMaxNear = 144;
  constexpr size_t kBestNear = 36;
  constexpr size_t kMaxFarCells = 100'000;
  std::set<const Trial*> best(best_first.begin(),
                              best_first.begin() + std::min(best_first.size(), kBestNear));
  for (const Trial* trial : newest_first) {
    if (best.erase(trial) > 0 || near.size() + best.size() < kMaxNear) {
      near.push_back(trial);
    } else if (far_cells.Size() < kMaxFarCells) {
      far.push_back(trial);
      far_cells.Add(trial->point);
    }
  }
  near_codes = book->Encode(PointsOf(near));
}

Predictor::Predictor(const Lessons& evidence, const std::function<double(const Trial&)>& value_of)
    : book_(evidence.book),
      centre_(evidence.centre),
      effects_(evidence.far.empty()
                   ? Vector::Zero(book_->CellCount())
                   : evidence.far_cells.EffectsOn(ValuesOf(evidence.far, value_of))),
      surrogate_(evidence.near_codes,
                 ValuesOf(evidence.near, value_of) - TrendAt(PointsOf(evidence.near))) {}

Vector Predictor::TrendAt(const std::vector<const Point*>& points) const {
  Departures departures(book_, *centre_);
  for (const Point* point : points) departures.Add(*point);
  return departures.Sums(effects_);
}

Surrogate::Beliefs Predictor::Predict(const std::vector<const Point*>& points) const {
  Surrogate::Beliefs beliefs = surrogate_.Predict(book_->Encode(points));
  beliefs.means += TrendAt(points);
  return beliefs;
}

Vector Predictor::Slopes(const Point& from) const {
  Vector slopes = surrogate_.Slopes(*book_, book_->Encode({&from})) + effects_;
  for (Eigen::Index cell = 0; cell < slopes.size(); ++cell) {
    const size_t decision = book_->DecisionOf(cell);
    slopes[cell] -= effects_[static_cast<Eigen::Index>(book_->CellOf(decision, from[decision]))];
  }
  return slopes;
}

}  // namespace shunter::search
