#pragma once

#include <vector>

#include "search/codebook.h"
#include "search/minimise.h"

namespace shunter::search {

// Makes variants of one architecture, favouring the changes that are expected to lower its loss.
class Mutator {
 public:
  // The first three must outlive it. `slopes` has that expectation for each cell.
  Mutator(const Space& space, const Codebook& book, const Point& parent, Vector slopes);

  // It changes a decision or two, or if `bold` up to a good part of them.
  Point Child(bool bold, Random& random) const;

 private:
  void Move(size_t cell, Point& point, Random& random) const;

  const Space* space_;
  const Codebook* book_;
  const Point* parent_;
  Vector slopes_;
  // The cells that the parent could move to.
  std::vector<size_t> open_;
  size_t active_count_ = 0;
};

}  // namespace shunter::search
