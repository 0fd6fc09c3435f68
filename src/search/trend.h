#pragma once

#include <cstdint>
#include <vector>

#include "search/codebook.h"
#include "search/minimise.h"

namespace shunter::search {

// Architectures as the cells in which they differ from one, the centre. A search that has found its
// way changes few decisions, so thousands take little time.
class Departures {
 public:
  // `book` must outlive it.
  Departures(const Codebook* book, const Point& centre);

  void Add(const Point& point);
  size_t Size() const { return cells_.size(); }

  // The sum of `effects` over each architecture's cells.
  Vector Sums(const Vector& effects) const;
  // What each cell adds to a value, by a ridge regression that trusts near architectures most.
  Vector EffectsOn(const Vector& values) const;

 private:
  // The sum of `values` over each cell's architectures.
  Vector Totals(const Vector& values) const;

  const Codebook* book_;
  std::vector<uint32_t> centre_;
  std::vector<uint32_t> cells_;
  // Where each architecture's cells end.
  std::vector<size_t> ends_;
};

}  // namespace shunter::search
