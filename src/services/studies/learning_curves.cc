#include "services/studies/learning_curves.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/predictions.h"
#include "search/forecast.h"
#include "search/pareto.h"

namespace shunter::studies {
namespace {

using search::Curve;

bool UsesTime(const vertex::StudySpec& spec) {
  return spec.median_automated_stopping_spec().use_elapsed_duration() ||
         spec.decay_curve_stopping_spec().use_elapsed_duration() ||
         spec.convex_automated_stopping_spec().use_elapsed_duration();
}

double PositionOf(const vertex::Measurement& measurement, bool by_time) {
  if (!by_time) return static_cast<double>(measurement.step_count());
  return static_cast<double>(resource::FromDuration(measurement.elapsed_duration())) / kSecond;
}

}  // namespace

Curve CurveOf(const StudyState& state, size_t metric, const vertex::Trial& trial) {
  const spec::MetricSpec& metric_spec = *spec::MetricsOf(state.spec)[metric];
  const bool by_time = UsesTime(state.spec);
  const search::Space& space = state.problem.space;
  Curve curve{
      .keeps_best = metric == 0 &&
                    state.spec.measurement_selection_type() == vertex::StudySpec::BEST_MEASUREMENT,
      .point = spec::PointOf(space, trial.parameters()).value_or(search::FirstPoint(space))};
  const auto add = [&](const vertex::Measurement& measurement) {
    const double value = spec::ValueOf(measurement, metric_spec.metric_id()).value_or(NAN);
    if (!std::isfinite(value) || spec::IsPredicted(measurement)) return;
    curve.samples.push_back(
        {.position = PositionOf(measurement, by_time), .loss = spec::Oriented(metric_spec, value)});
  };
  const int count = trial.measurements_size() - (HasPrediction(state, trial) ? 1 : 0);
  for (int i = 0; i < count; ++i) add(trial.measurements(i));
  if (by_time) std::ranges::stable_sort(curve.samples, {}, &Curve::Sample::position);
  const double last = curve.samples.empty() ? 0 : curve.samples.back().position;
  if (PositionOf(trial.final_measurement(), by_time) > last) {
    add(trial.final_measurement());
  } else if (last == 0) {
    // The program reports no steps, so each report counts as one.
    for (double step = 0; Curve::Sample& sample : curve.samples) sample.position = step++;
  }
  return curve;
}

void UpdateCurves(StudyState& state) {
  const std::vector<const spec::MetricSpec*> metrics = spec::MetricsOf(state.spec);
  state.curves.resize(metrics.size());
  for (std::vector<Curve>& curves : state.curves) curves.resize(state.trials.size());
  std::vector<size_t> fresh;
  for (size_t i = 0; i < state.trials.size(); ++i) {
    if (state.trials[i].state() == vertex::Trial::SUCCEEDED &&
        state.curves[0][i].state == Curve::State::kNoResult)
      fresh.push_back(i);
  }
  if (fresh.empty()) return;
  const std::set<std::string_view> stopped(state.run.stopped_trials().begin(),
                                           state.run.stopped_trials().end());
  for (const size_t i : fresh) {
    const vertex::Trial& trial = state.trials[i];
    const search::Trial outcome = spec::OutcomeOf(metrics, trial);
    for (size_t metric = 0; metric < outcome.losses.size(); ++metric) {
      Curve& curve = state.curves[metric][i] = CurveOf(state, metric, trial);
      curve.state = stopped.contains(trial.id()) ? Curve::State::kStopped : Curve::State::kFinished;
      curve.result = outcome.losses[metric];
      curve.safe = search::IsSafe(state.problem, outcome);
    }
  }
  for (std::vector<Curve>& curves : state.curves)
    search::ForecastStopped(state.problem.space, curves);
}

bool HasPrediction(const StudyState& state, const vertex::Trial& trial) {
  return std::ranges::count(state.run.predicted_trials(), trial.id()) > 0;
}

}  // namespace shunter::studies
