#include "services/studies/trial_stopping.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "api/resource/fields.h"
#include "search/early_stopping.h"

namespace shunter::studies {
namespace {

using search::Curve;
using vertex::StudySpec;

bool UsesTime(const StudySpec& spec) {
  return spec.median_automated_stopping_spec().use_elapsed_duration() ||
         spec.decay_curve_stopping_spec().use_elapsed_duration() ||
         spec.convex_automated_stopping_spec().use_elapsed_duration();
}

double SettingOf(const StudyState& state, const vertex::Trial& trial) {
  const std::string& id =
      state.spec.convex_automated_stopping_spec().learning_rate_parameter_name();
  if (id.empty()) return Curve().setting;
  const search::Space& space = state.problem.space;
  const search::Point point = spec::PointOf(space, trial.parameters()).value_or(search::Point());
  for (size_t i = 0; i < point.size(); ++i) {
    if (const std::optional<double>& value = point[i]; value && space[i].id == id)
      return space[i].ToUnit(*value);
  }
  return Curve().setting;
}

// Of the first `count` measurements.
Curve CurveOf(const StudyState& state, const spec::MetricSpec& metric, const vertex::Trial& trial,
              int count) {
  const auto loss_of = [&](const vertex::Measurement& measurement) {
    return spec::Oriented(metric, spec::ValueOf(measurement, metric.metric_id()).value_or(NAN));
  };
  Curve curve{.final_loss = loss_of(trial.final_measurement()), .setting = SettingOf(state, trial)};
  const bool by_time = UsesTime(state.spec);
  for (int i = 0; i < count; ++i) {
    const vertex::Measurement& measurement = trial.measurements(i);
    const double position =
        by_time
            ? static_cast<double>(resource::FromDuration(measurement.elapsed_duration())) / kSecond
            : static_cast<double>(measurement.step_count());
    if (const double loss = loss_of(measurement); std::isfinite(loss))
      curve.samples.push_back({.position = position, .loss = loss});
  }
  if (by_time) std::ranges::stable_sort(curve.samples, {}, &Curve::Sample::position);
  return curve;
}

// The rules that predict an end learn only from trials that reached theirs.
std::vector<Curve> FinishedCurves(const StudyState& state, const spec::MetricSpec& metric) {
  std::set<std::string_view> left_out;
  if (!state.spec.has_median_automated_stopping_spec())
    left_out.insert(state.run.stopped_trials().begin(), state.run.stopped_trials().end());
  std::vector<Curve> curves;
  for (const vertex::Trial& trial : state.trials) {
    if (trial.state() == vertex::Trial::SUCCEEDED && !left_out.contains(trial.id()))
      curves.push_back(CurveOf(state, metric, trial, trial.measurements_size()));
  }
  return curves;
}

std::vector<const spec::MetricSpec*> ObjectivesOf(const StudyState& state) {
  std::vector<const spec::MetricSpec*> metrics = spec::MetricsOf(state.spec);
  metrics.resize(state.problem.objective_count);
  return metrics;
}

// The measurement at which the trial is predicted to end, if its first `count` show it to lose.
std::optional<vertex::Measurement> ConvexEnd(const StudyState& state, const vertex::Trial& trial,
                                             int count) {
  const auto& convex = state.spec.convex_automated_stopping_spec();
  const search::ConvexRule rule{
      .last_position = static_cast<double>(convex.max_step_count()),
      .least_position = static_cast<double>(convex.min_step_count()),
      .least_samples = static_cast<size_t>(convex.min_measurement_count())};
  vertex::Measurement end;
  double position = 0;
  for (const spec::MetricSpec* metric : ObjectivesOf(state)) {
    const std::optional<Curve::Sample> defeat = search::ConvexDefeat(
        CurveOf(state, *metric, trial, count), FinishedCurves(state, *metric), rule);
    if (!defeat) return std::nullopt;
    position = std::max(position, defeat->position);
    vertex::Measurement::Metric& predicted = *end.add_metrics();
    predicted.set_metric_id(metric->metric_id());
    predicted.set_value(spec::Oriented(*metric, defeat->loss));
  }
  const vertex::Measurement& last = trial.measurements(count - 1);
  *end.mutable_elapsed_duration() = last.elapsed_duration();
  end.set_step_count(last.step_count());
  if (convex.use_elapsed_duration()) {
    *end.mutable_elapsed_duration() =
        resource::ToDuration(static_cast<Nanos>(std::min(position, 1e9) * kSecond));
  } else {
    end.set_step_count(static_cast<int64_t>(std::min(position, 9e18)));
  }
  return end;
}

}  // namespace

void Stop(StudyState& state, vertex::Trial& trial) {
  if (trial.state() != vertex::Trial::STOPPING) state.run.add_stopped_trials(trial.id());
  trial.set_state(vertex::Trial::STOPPING);
}

bool StopIfLosing(StudyState& state, vertex::Trial& trial) {
  const int count = trial.measurements_size();
  if (state.spec.automated_stopping_spec_case() == StudySpec::AUTOMATED_STOPPING_SPEC_NOT_SET)
    return false;
  if (state.spec.has_convex_automated_stopping_spec()) {
    std::optional<vertex::Measurement> end = ConvexEnd(state, trial, count);
    if (!end) return false;
    *trial.add_measurements() = *std::move(end);
    state.run.add_predicted_trials(trial.id());
  } else {
    const auto loses = state.spec.has_median_automated_stopping_spec() ? search::TrailsTheMedian
                                                                       : search::IsHopeless;
    for (const spec::MetricSpec* metric : ObjectivesOf(state)) {
      if (!loses(CurveOf(state, *metric, trial, count), FinishedCurves(state, *metric)))
        return false;
    }
  }
  Stop(state, trial);
  return true;
}

bool HasPrediction(const StudyState& state, const vertex::Trial& trial) {
  return std::ranges::count(state.run.predicted_trials(), trial.id()) > 0;
}

void DropPrediction(StudyState& state, const vertex::Trial& trial) {
  auto& ids = *state.run.mutable_predicted_trials();
  ids.erase(std::ranges::remove(ids, trial.id()).begin(), ids.end());
}

bool RevisesPredictions(const StudySpec& spec) {
  return spec.convex_automated_stopping_spec().update_all_stopped_trials();
}

std::vector<size_t> RevisePredictions(StudyState& state) {
  constexpr size_t kMaxRevised = 32;
  std::vector<size_t> revised;
  for (size_t i = state.trials.size(); i-- > 0 && revised.size() < kMaxRevised;) {
    vertex::Trial& trial = state.trials[i];
    if (trial.state() != vertex::Trial::SUCCEEDED || !HasPrediction(state, trial)) continue;
    vertex::Measurement& predicted = *trial.mutable_measurements()->rbegin();
    const std::optional<vertex::Measurement> end =
        ConvexEnd(state, trial, trial.measurements_size() - 1);
    if (!end) continue;
    // A final value that was really measured stays.
    for (vertex::Measurement::Metric& metric :
         *trial.mutable_final_measurement()->mutable_metrics()) {
      if (spec::ValueOf(predicted, metric.metric_id()) == metric.value())
        metric.set_value(spec::ValueOf(*end, metric.metric_id()).value_or(metric.value()));
    }
    *predicted.mutable_metrics() = end->metrics();
    revised.push_back(i);
  }
  return revised;
}

}  // namespace shunter::studies
