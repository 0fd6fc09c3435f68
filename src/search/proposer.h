#pragma once

#include <vector>

#include "search/policy.h"

namespace shunter::search {

// A model of the finished trials, made for one request.
class Proposer {
 public:
  Proposer() = default;
  Proposer(const Proposer&) = delete;
  Proposer& operator=(const Proposer&) = delete;
  virtual ~Proposer() = default;

  // `points` are those of the trials, and then all that have been chosen since.
  virtual Point Propose(const std::vector<Point>& points, const PointSet& used, Random& random) = 0;
};

}  // namespace shunter::search
