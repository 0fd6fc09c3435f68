#include "search/mutation.h"

#include <algorithm>
#include <cmath>

namespace shunter::search {
namespace {

// From 1 to `most`, evenly on a log scale.
size_t DrawCount(double most, Random& random) {
  return static_cast<size_t>(std::pow(most + 1, random.Uniform()));
}

// The indexes of the picks of which `index` is one, in order.
std::vector<size_t> PicksWith(const Space& space, size_t index) {
  const auto previous_of = [&](size_t i) {
    return space[i].pick.value_or(Parameter::Pick()).previous;
  };
  while (const std::optional<size_t> previous = previous_of(index)) index = *previous;
  std::vector<size_t> picks = {index};
  for (size_t i = index + 1; i < space.size(); ++i) {
    if (previous_of(i) == picks.back()) picks.push_back(i);
  }
  return picks;
}

// Changes one pick, and keeps as much of the others as their rules allow.
void Repick(const Space& space, size_t index, const Parameter::Pick& rules, double value,
            Point& point) {
  const std::vector<size_t> picks = PicksWith(space, index);
  const std::optional<double> before = point[index];
  for (const size_t other : picks) {
    if (rules.distinct && point[other] == value) point[other] = before;
  }
  point[index] = value;
  if (!rules.sorted) return;
  Point values;
  for (const size_t i : picks) values.push_back(point[i]);
  std::ranges::sort(values);
  for (size_t i = 0; i < picks.size(); ++i) point[picks[i]] = values[i];
}

}  // namespace

Mutator::Mutator(const Space& space, const Codebook& book, const Point& parent, Vector slopes)
    : space_(&space), book_(&book), parent_(&parent), slopes_(std::move(slopes)) {
  for (size_t cell = 0; cell < book.CellCount(); ++cell) {
    const size_t i = book.DecisionOf(cell);
    if (!parent[i] || space[i].pinned) continue;
    if (cell == book.CellOf(i, std::nullopt)) {
      ++active_count_;
    } else if (!space[i].IsListed() || cell != book.CellOf(i, parent[i])) {
      open_.push_back(cell);
    }
  }
}

void Mutator::Move(size_t cell, Point& point, Random& random) const {
  const size_t i = book_->DecisionOf(cell);
  const Parameter& parameter = (*space_)[i];
  const std::optional<double> value = book_->DrawIn(cell, random);
  const std::optional<double> before = (*parent_)[i];
  if (!value || !before) return;
  if (parameter.pick) return Repick(*space_, i, *parameter.pick, *value, point);
  point[i] = value;
  // Cells are too coarse to find the best of a range.
  if (!parameter.IsListed() && random.Below(2) == 0) {
    const double step = 0.2 * std::pow(0.05, random.Uniform()) * random.Normal();
    point[i] = parameter.FromUnit(parameter.ToUnit(*before) + step);
  }
}

Point Mutator::Child(bool bold, Random& random) const {
  Point child = *parent_;
  if (!open_.empty()) {
    const double most_moves = bold ? std::max(3.0, static_cast<double>(active_count_) / 5) : 2;
    // Each move wins a tournament, whose size says how greedy this child is.
    const size_t entrants =
        DrawCount(std::min(static_cast<double>(open_.size()) / 4, 128.0), random);
    for (size_t moves = DrawCount(most_moves, random); moves > 0; --moves) {
      size_t winner = open_[random.Below(open_.size())];
      for (size_t i = 1; i < entrants; ++i) {
        const size_t rival = open_[random.Below(open_.size())];
        if (slopes_[rival] < slopes_[winner]) winner = rival;
      }
      Move(winner, child, random);
    }
  }
  return CompletedAtRandom(*space_, std::move(child), random);
}

}  // namespace shunter::search
