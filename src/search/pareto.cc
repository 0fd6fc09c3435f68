#include "search/pareto.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shunter::search {

bool Dominates(const Losses& one, const Losses& other) {
  return std::ranges::equal(one, other, std::less_equal()) && one != other;
}

std::vector<size_t> ParetoFront(const std::vector<Losses>& all) {
  std::vector<size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  // In this order nothing is dominated by what comes after it.
  std::ranges::sort(order, [&](size_t a, size_t b) { return all[a] < all[b]; });
  std::vector<size_t> front;
  for (const size_t i : order) {
    // The newest member settles a tie with it, and anything in two dimensions.
    const bool newest_decides =
        !front.empty() && (all[i].size() <= 2 || all[front.back()] == all[i]);
    if (std::none_of(front.rbegin(), newest_decides ? front.rbegin() + 1 : front.rend(),
                     [&](size_t member) { return Dominates(all[member], all[i]); }))
      front.push_back(i);
  }
  std::ranges::sort(front);
  return front;
}

bool IsSafe(const Problem& problem, const Trial& trial) {
  if (trial.state != Trial::State::kSucceeded) return false;
  for (size_t i = 0; i < problem.constraints.size(); ++i) {
    if (trial.losses[problem.objective_count + i] > problem.constraints[i].limit) return false;
  }
  return true;
}

std::vector<size_t> OptimalTrials(const Problem& problem, const std::vector<Trial>& trials) {
  std::vector<size_t> safe;
  std::vector<Losses> objectives;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (!IsSafe(problem, trials[i])) continue;
    safe.push_back(i);
    objectives.push_back(trials[i].losses);
    objectives.back().resize(problem.objective_count);
  }
  std::vector<size_t> front = ParetoFront(objectives);
  for (size_t& member : front) member = safe[member];
  return front;
}

std::vector<Box> UndominatedBoxes(const std::vector<Losses>& front, const Losses& reference,
                                  size_t most_boxes) {
  std::vector<Box> boxes = {{.lower = Losses(reference.size(), -HUGE_VAL), .upper = reference}};
  for (const Losses& point : front) {
    if (boxes.size() >= most_boxes) break;
    std::vector<Box> rest;
    for (Box& box : boxes) {
      if (!std::ranges::equal(point, box.upper, std::less())) {
        rest.push_back(std::move(box));
        continue;
      }
      // Slices off what lies below the point on each axis. The corner that is left is dominated.
      for (size_t axis = 0; axis < point.size(); ++axis) {
        if (point[axis] <= box.lower[axis]) continue;
        rest.push_back(box);
        rest.back().upper[axis] = point[axis];
        box.lower[axis] = point[axis];
      }
    }
    boxes = std::move(rest);
  }
  return boxes;
}

}  // namespace shunter::search
