#pragma once

#include <optional>
#include <vector>

#include "search/curve.h"

// Forecasts of where learning curves end. docs/search-design.md describes the model.
namespace shunter::search {

// From how the `others` went on from the position that `curve` has reached. There is none if fewer
// than `fewest` finished curves have a sample up to there.
std::optional<Forecast> ForecastOf(const Space& space, const Curve& curve,
                                   const std::vector<Curve>& others, size_t fewest);

// Gives every stopped curve a forecast. None is better than all that was measured, so a forecast
// never sets the bar that new trials have to beat.
void ForecastStopped(const Space& space, std::vector<Curve>& curves);

}  // namespace shunter::search
