#pragma once

#include <functional>
#include <vector>

#include "search/policy.h"
#include "search/surrogate.h"
#include "search/trend.h"

namespace shunter::search {

using Trials = std::vector<const Trial*>;

std::vector<const Point*> PointsOf(const Trials& trials);

// The trials that a predictor learns from, in two parts. Both are bounded, and so is its time.
struct Lessons {
  // `codebook` and the trials must outlive it. `best_first` are some of them, and not none.
  Lessons(const Codebook& codebook, const Trials& newest_first, const Trials& best_first);

  const Codebook* book;
  const Point* centre;
  // The newest and the best, which are modelled closely.
  Trials near;
  Codes near_codes;
  // Earlier ones, which tell what each decision does alone.
  Trials far;
  Departures far_cells;
};

// Predicts a value of architectures: by its trend among the far trials, and a Gaussian process of
// what that leaves unexplained among the near ones.
class Predictor {
 public:
  Predictor(const Lessons& evidence, const std::function<double(const Trial&)>& value_of);

  Surrogate::Beliefs Predict(const std::vector<const Point*>& points) const;
  // For each cell, roughly how the value changes if `from` moves to it.
  Vector Slopes(const Point& from) const;
  void Assume(const std::vector<const Point*>& points) { surrogate_.Assume(book_->Encode(points)); }

 private:
  Vector TrendAt(const std::vector<const Point*>& points) const;

  const Codebook* book_;
  const Point* centre_;
  Vector effects_;
  Surrogate surrogate_;
};

}  // namespace shunter::search
