#pragma once

#include <Eigen/Core>
#include <vector>

#include "search/space.h"

namespace shunter::search {

// A row for each architecture, and a column for each decision.
using Codes = Eigen::MatrixXf;

// Architectures as the controller's models see them. Each decision becomes a code, and two codes
// differ by their gap, up to 1: so categories are the same or not, while neighbouring widths are
// alike. Each code also lies in a cell, of which a listed value has its own.
class Codebook {
 public:
  // `space` must outlive it.
  explicit Codebook(const Space& space);

  Codes Encode(const std::vector<const Point*>& points) const;

  // Cells are numbered through the whole space. Not being active has one too.
  size_t CellCount() const { return cell_codes_.size(); }
  size_t CellOf(size_t decision, const std::optional<double>& value) const {
    if (!value) return first_cells_[decision];
    const Parameter& parameter = (*space_)[decision];
    const bool is_index = parameter.kind == Parameter::Kind::kCategorical;
    return first_cells_[decision] + 1 +
           (is_index ? static_cast<uint32_t>(*value) : PlaceOfNumber(parameter, *value));
  }
  size_t DecisionOf(size_t cell) const { return cell_decisions_[cell]; }
  // That of its middle.
  float CodeOf(size_t cell) const { return cell_codes_[cell]; }
  // None for the cell of not being active.
  std::optional<double> DrawIn(size_t cell, Random& random) const;

 private:
  static size_t PlaceOfNumber(const Parameter& parameter, double value);

  const Space* space_;
  std::vector<size_t> first_cells_;
  std::vector<size_t> cell_decisions_;
  std::vector<float> cell_codes_;
};

// How much `code` differs from each of `others`.
[[gnu::always_inline]] inline auto Gaps(const auto& others, float code) {
  return (others.array() - code).abs().min(1.0F);
}

}  // namespace shunter::search
