#include "api/spec/predictions.h"

#include <ranges>

namespace shunter::spec {
namespace {

constexpr const char* kPredictedMetric = "shunter_predicted";

}  // namespace

void MarkAsPredicted(vertex::Measurement& measurement) {
  vertex::Measurement::Metric& mark = *measurement.add_metrics();
  mark.set_metric_id(kPredictedMetric);
  mark.set_value(1);
}

bool IsPredicted(const vertex::Measurement& measurement) {
  return ValueOf(measurement, kPredictedMetric).has_value();
}

const vertex::Measurement& LatestMeasured(const vertex::Trial& trial) {
  if (trial.has_final_measurement()) return trial.final_measurement();
  for (const vertex::Measurement& measurement : std::views::reverse(trial.measurements())) {
    if (!IsPredicted(measurement)) return measurement;
  }
  return vertex::Measurement::default_instance();
}

}  // namespace shunter::spec
