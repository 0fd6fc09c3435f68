#pragma once

#include <memory>
#include <vector>

#include "search/proposer.h"

namespace shunter::search {

// The default algorithm: Gaussian processes fitted to the finished trials, and the point that they
// make most worth trying. docs/search-design.md gives the reasons for its parts.
class BayesianSearch final : public Proposer {
 public:
  // Whether, with `point_count` points handed out, there is enough to fit, and not too many have
  // been chosen at once to keep them apart.
  static bool CanPropose(const Problem& problem, const std::vector<Trial>& trials,
                         size_t point_count);

  // Both must outlive it. `batch` is how many points will be asked of it.
  BayesianSearch(const Problem& problem, const std::vector<Trial>& trials, size_t batch);
  BayesianSearch(const BayesianSearch&) = delete;
  BayesianSearch& operator=(const BayesianSearch&) = delete;
  ~BayesianSearch() override;

  Point Propose(const std::vector<Point>& points, const PointSet& used, Random& random) override;

 private:
  // It keeps Eigen out of this header.
  class Models;
  std::unique_ptr<Models> models_;
};

}  // namespace shunter::search
