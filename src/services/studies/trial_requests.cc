#include "services/studies/trial_requests.h"

#include <algorithm>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/predictions.h"
#include "services/studies/results.h"
#include "services/studies/study_stopping.h"
#include "services/studies/trial_stopping.h"

namespace shunter::studies {
namespace {

using vertex::Trial;

constexpr int kMaxSuggestions = 1000;
constexpr int kMaxMeasurements = 10'000;
// gRPC clients refuse a message over 4 MiB by default.
constexpr size_t kLargestTrial = size_t{3} << 20U;
constexpr size_t kLongestClientId = 1024;

// The part of the space for each of the wanted trials; empty if any will do.
StatusOr<std::vector<search::Space>> ContextsOf(const vertex::SuggestTrialsRequest& request,
                                                const StudyState& state) {
  if (request.client_id().size() > kLongestClientId)
    return InvalidArgument("clientId is over the limit of {} bytes.", kLongestClientId);
  const int count = std::max(request.suggestion_count(), request.contexts_size());
  if (count > kMaxSuggestions || request.suggestion_count() < 0) {
    return InvalidArgument("suggestionCount is {}; it must be from 1 to {}.",
                           request.suggestion_count(), kMaxSuggestions);
  }
  if (!request.contexts().empty() && request.suggestion_count() != 0 &&
      request.suggestion_count() != request.contexts_size())
    return InvalidArgument("suggestionCount must be the number of contexts, or be left out.");
  std::vector<search::Space> spaces;
  for (const vertex::TrialContext& context : request.contexts()) {
    ASSIGN_OR_RETURN(spaces.emplace_back(),
                     spec::Pinned(state.problem.space, context.parameters()));
  }
  return spaces;
}

// The client's own trials, and then those that nobody has.
std::vector<size_t> WaitingTrials(const StudyState& state, const std::string& client_id) {
  std::vector<size_t> waiting;
  for (const Trial::State wanted : {Trial::ACTIVE, Trial::REQUESTED}) {
    for (size_t i = 0; i < state.trials.size(); ++i) {
      const Trial& trial = state.trials[i];
      if (trial.state() == wanted && (wanted == Trial::REQUESTED || trial.client_id() == client_id))
        waiting.push_back(i);
    }
  }
  return waiting;
}

// Whether the trial has the values that `part` pins.
bool LiesIn(const search::Space& part, const StudyState& state, const Trial& trial) {
  const StatusOr<search::Point> point = spec::PointOf(state.problem.space, trial.parameters());
  return point.ok() && std::ranges::equal(part, *point, [](const auto& parameter, auto value) {
           return !parameter.pinned || parameter.pinned == value;
         });
}

Status CheckMeasurement(const vertex::Measurement& measurement) {
  if (measurement.step_count() < 0 || resource::FromDuration(measurement.elapsed_duration()) < 0)
    return InvalidArgument("A measurement's stepCount and elapsedDuration cannot be negative.");
  std::set<std::string_view> ids;
  for (const vertex::Measurement::Metric& metric : measurement.metrics()) {
    if (!ids.insert(metric.metric_id()).second)
      return InvalidArgument("The measurement has {} twice.", Quoted(metric.metric_id()));
  }
  return OkStatus();
}

std::string WhatIsMissing(const Strings& missing, const vertex::Measurement& measurement) {
  Strings present;
  for (const vertex::Measurement::Metric& metric : measurement.metrics())
    present.push_back(Quoted(metric.metric_id()));
  return Format("has no value for {}. It has {}.", JoinAlternatives(missing),
                present.empty() ? "no metrics" : Join(present, ", "));
}

}  // namespace

StatusOr<vertex::SuggestTrialsResponse> Suggest(
    const vertex::SuggestTrialsRequest& request, const vertex::Study& study, StudyState& state,
    std::vector<size_t>& changed, const std::function<bool(const Trial&)>& is_callers) {
  ASSIGN_OR_RETURN(const std::vector<search::Space> contexts, ContextsOf(request, state));
  const Nanos now = NowNanos();
  const Allowance allowance = AllowanceOf(state, resource::FromTimestamp(study.create_time()), now);
  for (size_t i = 0; i < state.trials.size() && allowance.interrupts; ++i) {
    if (state.trials[i].state() != Trial::ACTIVE && state.trials[i].state() != Trial::REQUESTED)
      continue;
    Stop(state, state.trials[i]);
    changed.push_back(i);
  }

  std::vector<size_t> waiting = WaitingTrials(state, request.client_id());
  std::erase_if(waiting, [&](size_t i) {
    return state.trials[i].state() == Trial::ACTIVE && !is_callers(state.trials[i]);
  });
  std::vector<size_t> chosen;
  size_t allowed = allowance.trials;
  const auto suggest = [&](size_t count, const search::Space& space) {
    const size_t added =
        state.AddSuggestions(std::min(count, allowed), study.display_name(), space);
    allowed -= added;
    for (size_t i = added; i > 0; --i) chosen.push_back(state.trials.size() - i);
  };
  for (const search::Space& part : contexts) {
    const auto fitting = std::ranges::find_if(
        waiting, [&](size_t i) { return LiesIn(part, state, state.trials[i]); });
    if (fitting == waiting.end()) {
      suggest(1, part);
      continue;
    }
    chosen.push_back(*fitting);
    waiting.erase(fitting);
  }
  // The SDK's suggest() sends no count unless it is given one.
  const size_t count = contexts.empty() ? std::max(request.suggestion_count(), 1) : 0;
  if (count > 0) {
    chosen.assign(waiting.begin(), waiting.begin() + std::min(count, waiting.size()));
    suggest(count - chosen.size(), state.problem.space);
  }

  vertex::SuggestTrialsResponse response;
  for (const size_t i : chosen) {
    Trial& trial = state.trials[i];
    if (trial.state() == Trial::REQUESTED) {
      trial.set_state(Trial::ACTIVE);
      trial.set_client_id(request.client_id());
      *trial.mutable_start_time() = resource::ToTimestamp(now);
      changed.push_back(i);
    }
    *response.add_trials() = trial;
  }
  const bool completed = allowance.trials == 0 || chosen.size() < count;
  response.set_study_state(completed ? vertex::Study::COMPLETED : vertex::Study::ACTIVE);
  *response.mutable_start_time() = resource::ToTimestamp(now);
  *response.mutable_end_time() = resource::ToTimestamp(NowNanos());
  return response;
}

StatusOr<Trial> AddOwnTrial(const Trial& given, StudyState& state) {
  const search::Space& space = state.problem.space;
  ASSIGN_OR_RETURN(const search::Point point, spec::PointOf(space, given.parameters()));
  Trial& trial = state.Add(spec::ParametersOf(space, point));
  *trial.mutable_start_time() = resource::ToTimestamp(NowNanos());
  for (const vertex::Measurement& measurement : given.measurements())
    RETURN_IF_ERROR(AddMeasurement(measurement, state, trial));
  if (given.has_final_measurement() || spec::HasEnded(given.state())) {
    vertex::CompleteTrialRequest request;
    if (given.has_final_measurement())
      *request.mutable_final_measurement() = given.final_measurement();
    request.set_trial_infeasible(given.state() == Trial::INFEASIBLE);
    request.set_infeasible_reason(given.infeasible_reason());
    RETURN_IF_ERROR(Complete(request, state, trial));
  }
  return trial;
}

Status AddMeasurement(const vertex::Measurement& measurement, StudyState& state, Trial& trial) {
  RETURN_IF_ERROR(CheckOpen(trial));
  RETURN_IF_ERROR(CheckMeasurement(measurement));
  auto& measurements = *trial.mutable_measurements();
  const int real = measurements.size() - (HasPrediction(state, trial) ? 1 : 0);
  if (real > 0 && !IsEarlier(measurements[real - 1], measurement)) {
    // A request that was sent again.
    if (measurements[real - 1].SerializeAsString() == measurement.SerializeAsString())
      return OkStatus();
    return InvalidArgument(
        "The measurement, at step {}, does not come after the last, at step {}. Raise stepCount, "
        "or elapsedDuration within a step.",
        measurement.step_count(), measurements[real - 1].step_count());
  }
  if (real >= kMaxMeasurements ||
      trial.ByteSizeLong() + measurement.ByteSizeLong() > kLargestTrial) {
    return OutOfRange(
        "A trial holds at most {} measurements and {} bytes. This one can still be completed.",
        kMaxMeasurements, kLargestTrial);
  }
  if (real < measurements.size() && !IsEarlier(measurement, measurements[real])) {
    measurements.RemoveLast();
    DropPrediction(state, trial);
  }
  *measurements.Add() = measurement;
  measurements.SwapElements(real, measurements.size() - 1);
  return OkStatus();
}

Status Complete(const vertex::CompleteTrialRequest& request, const StudyState& state,
                Trial& trial) {
  RETURN_IF_ERROR(CheckOpen(trial));
  const Nanos now = NowNanos();
  if (request.trial_infeasible()) {
    GiveUp(trial, request.infeasible_reason(), now);
    return OkStatus();
  }
  vertex::Measurement result = request.final_measurement();
  // A client may hand back the trial's last measurement without knowing that it is predicted.
  const bool given = !result.metrics().empty() && !spec::IsPredicted(result);
  if (!given) {
    std::vector<vertex::Measurement> measured(trial.measurements().begin(),
                                              trial.measurements().end());
    if (HasPrediction(state, trial)) measured.pop_back();
    std::erase_if(measured, spec::IsPredicted);
    result = SelectFinal(state.spec, measured);
  }
  RETURN_IF_ERROR(CheckMeasurement(result));
  if (const Strings missing = MissingMetrics(state.spec, result); !missing.empty()) {
    if (given) return InvalidArgument("The final measurement {}", WhatIsMissing(missing, result));
    GiveUp(trial, "It " + WhatIsMissing(missing, result), now);
  } else if (const std::string fault = WhyNotFinite(state.spec, result); !fault.empty()) {
    GiveUp(trial, fault, now);
  } else {
    Succeed(trial, std::move(result), now);
  }
  return OkStatus();
}

Status CheckOpen(const Trial& trial) {
  if (!spec::HasEnded(trial.state())) return OkStatus();
  return FailedPrecondition("The trial {} has already ended: it is {}.", trial.name(),
                            Trial::State_Name(trial.state()));
}

}  // namespace shunter::studies
