#include "services/studies/trial_stopping.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/predictions.h"
#include "search/early_stopping.h"

namespace shunter::studies {
namespace {

using vertex::StudySpec;

// The measurement at which the trial is predicted to end, if it is sure to lose. `last` is the last
// that it measured.
std::optional<vertex::Measurement> ConvexEnd(const StudyState& state, const vertex::Trial& trial,
                                             const vertex::Measurement& last) {
  const auto& convex = state.spec.convex_automated_stopping_spec();
  const search::ConvexRule rule{
      .last_position = static_cast<double>(convex.max_step_count()),
      .least_position = static_cast<double>(convex.min_step_count()),
      .least_samples = static_cast<size_t>(convex.min_measurement_count())};
  const std::vector<const spec::MetricSpec*> metrics = spec::MetricsOf(state.spec);
  vertex::Measurement end;
  double position = 0;
  for (size_t i = 0; i < state.problem.objective_count; ++i) {
    const std::optional<search::Curve::Sample> defeat =
        search::ConvexDefeat(state.problem.space, CurveOf(state, i, trial), state.curves[i], rule);
    if (!defeat) return std::nullopt;
    position = std::max(position, defeat->position);
    vertex::Measurement::Metric& predicted = *end.add_metrics();
    predicted.set_metric_id(metrics[i]->metric_id());
    predicted.set_value(spec::Oriented(*metrics[i], defeat->loss));
  }
  spec::MarkAsPredicted(end);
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

// By the median rule or the decay rule.
bool LosesIn(size_t objective, const StudyState& state, const vertex::Trial& trial) {
  const search::Curve curve = CurveOf(state, objective, trial);
  const std::vector<search::Curve>& others = state.curves[objective];
  return state.spec.has_median_automated_stopping_spec()
             ? search::TrailsTheMedian(curve, others)
             : search::IsHopeless(state.problem.space, curve, others);
}

}  // namespace

void Stop(StudyState& state, vertex::Trial& trial) {
  if (trial.state() != vertex::Trial::STOPPING) state.run.add_stopped_trials(trial.id());
  trial.set_state(vertex::Trial::STOPPING);
}

bool StopIfLosing(StudyState& state, vertex::Trial& trial) {
  if (state.spec.automated_stopping_spec_case() == StudySpec::AUTOMATED_STOPPING_SPEC_NOT_SET ||
      trial.measurements().empty())
    return false;
  UpdateCurves(state);
  if (state.spec.has_convex_automated_stopping_spec()) {
    std::optional<vertex::Measurement> end =
        ConvexEnd(state, trial, *trial.measurements().rbegin());
    if (!end) return false;
    *trial.add_measurements() = *std::move(end);
    state.run.add_predicted_trials(trial.id());
  } else {
    for (size_t objective = 0; objective < state.problem.objective_count; ++objective) {
      if (!LosesIn(objective, state, trial)) return false;
    }
  }
  Stop(state, trial);
  return true;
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
  UpdateCurves(state);
  std::vector<size_t> revised;
  for (size_t i = state.trials.size(); i-- > 0 && revised.size() < kMaxRevised;) {
    vertex::Trial& trial = state.trials[i];
    if (trial.state() != vertex::Trial::SUCCEEDED || !HasPrediction(state, trial)) continue;
    vertex::Measurement& predicted = *trial.mutable_measurements()->rbegin();
    const std::optional<vertex::Measurement> end = ConvexEnd(state, trial, predicted);
    if (!end) continue;
    *predicted.mutable_metrics() = end->metrics();
    revised.push_back(i);
  }
  return revised;
}

}  // namespace shunter::studies
