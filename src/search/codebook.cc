#include "search/codebook.h"

#include <algorithm>

namespace shunter::search {
namespace {

constexpr float kInactive = -2;
constexpr size_t kCellsOfRange = 6;
// Values that are half a range apart have nothing in common.
constexpr double kSpan = 2;
// Even of three widths, neighbours have something in common.
constexpr double kWidestStep = 0.6;

size_t CellsOf(const Parameter& parameter) {
  return parameter.IsListed() ? parameter.values.size() : kCellsOfRange;
}

double MiddleOf(const Parameter& parameter, size_t cell) {
  const auto index = static_cast<double>(cell);
  if (!parameter.IsListed()) return kSpan * (index + 0.5) / kCellsOfRange;
  // A sorted pick moves with the picks around it.
  const bool in_order =
      parameter.kind == Parameter::Kind::kDiscrete || (parameter.pick && parameter.pick->sorted);
  if (parameter.ranks.empty() && !in_order) return index;
  const double step = std::min(kWidestStep, kSpan / static_cast<double>(CellsOf(parameter)));
  return step * (in_order ? index : parameter.ranks[cell]);
}

}  // namespace

Codebook::Codebook(const Space& space) : space_(&space) {
  for (const Parameter& parameter : space) {
    first_cells_.push_back(cell_codes_.size());
    cell_codes_.push_back(kInactive);
    for (size_t cell = 0; cell < CellsOf(parameter); ++cell)
      cell_codes_.push_back(static_cast<float>(MiddleOf(parameter, cell)));
    cell_decisions_.resize(cell_codes_.size(), first_cells_.size() - 1);
  }
}

size_t Codebook::PlaceOfNumber(const Parameter& parameter, double value) {
  if (parameter.IsListed())
    return std::ranges::lower_bound(parameter.values, value) - parameter.values.begin();
  const double unit = std::clamp(parameter.ToUnit(value), 0.0, 1.0);
  return std::min(static_cast<size_t>(unit * kCellsOfRange), kCellsOfRange - 1);
}

std::optional<double> Codebook::DrawIn(size_t cell, Random& random) const {
  const size_t decision = DecisionOf(cell);
  if (cell == first_cells_[decision]) return std::nullopt;
  const Parameter& parameter = (*space_)[decision];
  const size_t index = cell - first_cells_[decision] - 1;
  if (parameter.IsListed()) return parameter.values[index];
  return parameter.FromUnit((static_cast<double>(index) + random.Uniform()) / kCellsOfRange);
}

Codes Codebook::Encode(const std::vector<const Point*>& points) const {
  Codes codes(points.size(), space_->size());
  for (Eigen::Index row = 0; row < codes.rows(); ++row) {
    for (Eigen::Index i = 0; i < codes.cols(); ++i) {
      const Parameter& parameter = (*space_)[i];
      const std::optional<double>& value = (*points[row])[i];
      codes(row, i) = value && !parameter.IsListed()
                          ? static_cast<float>(kSpan * parameter.ToUnit(*value))
                          : CodeOf(CellOf(i, value));
    }
  }
  return codes;
}

}  // namespace shunter::search
