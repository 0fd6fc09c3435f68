#include "services/console/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>

namespace shunter::console {
namespace {

constexpr size_t kMaxTrees = 200;
constexpr size_t kFewestTrees = 24;
// Trees times trials times parameters.
constexpr size_t kWork = 2'000'000;
constexpr size_t kSmallestSplit = 4;
constexpr size_t kDeepest = 24;
constexpr size_t kFewestTries = 24;
// About one search in fifty whose results are pure noise gets so far from no correlation.
constexpr double kLeastDeviations = 2;

// From 0 to 1. Equal values have one rank, and NaN the lowest.
std::vector<double> Ranks(const std::vector<double>& values) {
  std::vector<double> ranks(values.size());
  std::ranges::transform(values, ranks.begin(),
                         [](double x) { return std::isnan(x) ? -HUGE_VAL : x; });
  std::vector<double> sorted = ranks;
  std::ranges::sort(sorted);
  for (double& value : ranks) {
    const auto [first, last] = std::ranges::equal_range(sorted, value);
    value = static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2 /
            static_cast<double>(sorted.size());
  }
  return ranks;
}

class Tree {
 public:
  Tree(const std::vector<Column>* columns, const std::vector<double>* results,
       std::vector<size_t> rows, std::mt19937_64* random)
      : columns_(columns), results_(results), random_(random) {
    Grow(rows, 0);
  }

  // For the trial `row`, with the parameter `swapped` as the trial `other` has it.
  double Predict(size_t row, size_t swapped, size_t other) const {
    const Node* node = nodes_.data();
    while (node->left != 0) {
      const bool left = GoesLeft(*node, node->column == swapped ? other : row);
      node = &nodes_[left ? node->left : node->right];
    }
    return node->mean;
  }

 private:
  struct Node {
    size_t column = 0;
    double threshold = 0;
    // 0 in a leaf.
    size_t left = 0;
    size_t right = 0;
    double mean = 0;
  };

  bool GoesLeft(const Node& node, size_t row) const {
    const Column& column = (*columns_)[node.column];
    return column.categorical ? column.values[row] == node.threshold
                              : column.values[row] <= node.threshold;
  }

  // By how much the split lowers the squared error.
  double GainOf(const Node& split, std::span<const size_t> rows) const {
    double sum = 0;
    double count = 0;
    for (const size_t row : rows) {
      if (!GoesLeft(split, row)) continue;
      sum += (*results_)[row] - split.mean;
      ++count;
    }
    const double others = static_cast<double>(rows.size()) - count;
    return count == 0 || others == 0 ? 0 : sum * sum * ((1 / count) + (1 / others));
  }

  size_t Grow(std::span<size_t> rows, size_t depth) {
    Node best;
    for (const size_t row : rows) best.mean += (*results_)[row] / static_cast<double>(rows.size());
    const size_t index = nodes_.size();
    nodes_.push_back(best);
    if (rows.size() < kSmallestSplit || depth == kDeepest) return index;

    double best_gain = 1e-12;
    for (size_t i = 0; i < std::max(kFewestTries, columns_->size()); ++i) {
      Node split{.column = (*random_)() % columns_->size(), .mean = best.mean};
      split.threshold = (*columns_)[split.column].values[rows[(*random_)() % rows.size()]];
      if (const double gain = GainOf(split, rows); gain > best_gain) {
        best_gain = gain;
        best = split;
      }
    }
    if (best_gain <= 1e-12) return index;
    const size_t right =
        std::ranges::partition(rows, [&](size_t row) { return GoesLeft(best, row); }).size();
    best.left = Grow(rows.first(rows.size() - right), depth + 1);
    best.right = Grow(rows.last(right), depth + 1);
    nodes_[index] = best;
    return index;
  }

  const std::vector<Column>* columns_;
  const std::vector<double>* results_;
  std::mt19937_64* random_;
  std::vector<Node> nodes_;
};

// What the trees that have not seen a trial predict for it.
struct Forecast {
  double sum = 0;
  double count = 0;
};

// The correlation of the forecasts with the ranks, or 0 if chance could well have given it.
double SkillOf(const std::vector<Forecast>& forecasts, const std::vector<double>& ranks) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double rank_squares = 0;
  double products = 0;
  for (size_t row = 0; row < ranks.size(); ++row) {
    if (forecasts[row].count == 0) continue;
    // The mean of the ranks is a half.
    const double forecast = (forecasts[row].sum / forecasts[row].count) - 0.5;
    const double rank = ranks[row] - 0.5;
    ++count;
    sum += forecast;
    squares += forecast * forecast;
    rank_squares += rank * rank;
    products += forecast * rank;
  }
  const double spread = (squares - (sum * sum / count)) * rank_squares;
  if (count <= 3 || spread < 1e-12) return 0;
  const double correlation = std::min(products / std::sqrt(spread), 1.0);
  // Fisher's transformation makes a correlation's error normal.
  return correlation > std::tanh(kLeastDeviations / std::sqrt(count - 3)) ? correlation : 0;
}

}  // namespace

Importance ImportanceOf(std::vector<Column> columns, const std::vector<double>& results) {
  std::vector<double> weights(columns.size());
  if (columns.empty() || results.size() < kSmallestSplit) return {.shares = weights};
  for (Column& column : columns) column.values = Ranks(column.values);
  const std::vector<double> ranks = Ranks(results);
  std::vector<size_t> rows(ranks.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::mt19937_64 random(1);  // NOLINT(*-msc*): the same trials give the same bars.

  std::vector<Forecast> forecasts(rows.size());
  const size_t trees = std::clamp(kWork / rows.size() / columns.size(), kFewestTrees, kMaxTrees);
  for (size_t i = 0; i < trees; ++i) {
    std::ranges::shuffle(rows, random);
    const std::span unseen = std::span(rows).first(rows.size() / 4);
    const Tree tree(&columns, &ranks, {rows.begin() + std::ssize(unseen), rows.end()}, &random);
    for (const size_t row : unseen) {
      const double forecast = tree.Predict(row, 0, row);
      const double error = forecast - ranks[row];
      forecasts[row].sum += forecast;
      ++forecasts[row].count;
      for (size_t column = 0; column < columns.size(); ++column) {
        const double shuffled = tree.Predict(row, column, random() % rows.size()) - ranks[row];
        weights[column] += (shuffled * shuffled) - (error * error);
      }
    }
  }
  const double skill = SkillOf(forecasts, ranks);
  for (double& weight : weights) weight = skill > 0 ? std::max(weight, 0.0) : 0;
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight = total > 0 ? weight / total : 0;
  return {.shares = weights, .explained = skill * skill};
}

}  // namespace shunter::console
