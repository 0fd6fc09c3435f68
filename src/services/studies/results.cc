#include "services/studies/results.h"

#include <cmath>

#include "api/resource/fields.h"

namespace shunter::studies {
namespace {

// The last is also the choice when none has a finite first objective, so that its fault is told.
size_t ChosenIndex(const vertex::StudySpec& spec,
                   const std::vector<vertex::Measurement>& measurements) {
  size_t chosen = measurements.size() - 1;
  if (spec.measurement_selection_type() != vertex::StudySpec::BEST_MEASUREMENT) return chosen;
  const spec::MetricSpec& objective = *spec::MetricsOf(spec).front();
  double least = HUGE_VAL;
  for (size_t i = 0; i < measurements.size(); ++i) {
    const double loss = spec::Oriented(
        objective, spec::ValueOf(measurements[i], objective.metric_id()).value_or(NAN));
    if (std::isfinite(loss) && loss < least) {
      least = loss;
      chosen = i;
    }
  }
  return chosen;
}

}  // namespace

bool IsEarlier(const vertex::Measurement& one, const vertex::Measurement& other) {
  return std::pair(one.step_count(), resource::FromDuration(one.elapsed_duration())) <
         std::pair(other.step_count(), resource::FromDuration(other.elapsed_duration()));
}

vertex::Measurement SelectFinal(const vertex::StudySpec& spec,
                                const std::vector<vertex::Measurement>& measurements) {
  if (measurements.empty()) return {};
  const size_t chosen = ChosenIndex(spec, measurements);
  vertex::Measurement selected = measurements[chosen];
  for (const spec::MetricSpec& metric : spec.metrics()) {
    if (spec::ValueOf(selected, metric.metric_id())) continue;
    std::optional<double> value;
    for (size_t i = 0; i < measurements.size() && (i < chosen || !value); ++i) {
      if (const std::optional<double> found = spec::ValueOf(measurements[i], metric.metric_id()))
        value = found;
    }
    if (!value) continue;
    vertex::Measurement::Metric& added = *selected.add_metrics();
    added.set_metric_id(metric.metric_id());
    added.set_value(*value);
  }
  return selected;
}

Strings MissingMetrics(const vertex::StudySpec& spec, const vertex::Measurement& measurement) {
  Strings missing;
  for (const spec::MetricSpec& metric : spec.metrics()) {
    if (!spec::ValueOf(measurement, metric.metric_id()))
      missing.push_back(Quoted(metric.metric_id()));
  }
  return missing;
}

std::string WhyNotFinite(const vertex::StudySpec& spec, const vertex::Measurement& measurement) {
  for (const spec::MetricSpec& metric : spec.metrics()) {
    const double value = spec::ValueOf(measurement, metric.metric_id()).value_or(0);
    if (std::isfinite(value)) continue;
    return Format("Its metric {} is {} at step {}, not a finite number.",
                  Quoted(metric.metric_id()), std::isnan(value) ? "NaN" : Format("{}", value),
                  measurement.step_count());
  }
  return "";
}

void Succeed(vertex::Trial& trial, vertex::Measurement final_measurement, Nanos now) {
  trial.set_state(vertex::Trial::SUCCEEDED);
  *trial.mutable_final_measurement() = std::move(final_measurement);
  *trial.mutable_end_time() = resource::ToTimestamp(now);
}

void GiveUp(vertex::Trial& trial, const std::string& reason, Nanos now) {
  trial.set_state(vertex::Trial::INFEASIBLE);
  trial.set_infeasible_reason(reason);
  *trial.mutable_end_time() = resource::ToTimestamp(now);
}

}  // namespace shunter::studies
