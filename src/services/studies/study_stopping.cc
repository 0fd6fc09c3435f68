#include "services/studies/study_stopping.h"

#include <algorithm>

#include "api/resource/fields.h"

namespace shunter::studies {
namespace {

using resource::FromDuration;
using resource::FromTimestamp;

Nanos MomentOf(const vertex::StudyTimeConstraint& constraint, Nanos create_time, Nanos otherwise) {
  if (constraint.has_max_duration()) return create_time + FromDuration(constraint.max_duration());
  return constraint.has_end_time() ? FromTimestamp(constraint.end_time()) : otherwise;
}

// Empty if there has been progress of late, or there is no best trial yet to improve on.
std::string WhyStalled(const StudyState& state, Nanos now) {
  const auto& config = state.spec.study_stopping_config();
  if (state.problem.objective_count > 1 ||
      (!config.has_max_num_trials_no_progress() && !config.has_max_duration_no_progress()))
    return "";
  // Equalling the best is no progress.
  Nanos progress = kNever;
  for (const size_t best : spec::OptimalOf(state.spec, state.trials))
    progress = std::min(progress, FromTimestamp(state.trials[best].end_time()));
  if (progress == kNever) return "";
  const int64_t since = std::ranges::count_if(state.trials, [&](const vertex::Trial& trial) {
    return spec::HasEnded(trial.state()) && FromTimestamp(trial.end_time()) > progress;
  });
  if (config.has_max_num_trials_no_progress() &&
      since >= config.max_num_trials_no_progress().value())
    return Format("{} brought no progress (maxNumTrialsNoProgress)", Counted(since, "trial"));
  if (config.has_max_duration_no_progress() &&
      now - progress >= FromDuration(config.max_duration_no_progress()))
    return Format("{} brought no progress (maxDurationNoProgress)", FormatDuration(now - progress));
  return "";
}

}  // namespace

Allowance AllowanceOf(const StudyState& state, Nanos create_time, Nanos now) {
  if (!state.spec.has_study_stopping_config()) return {};
  const auto& config = state.spec.study_stopping_config();
  const auto stop = [&](std::string reason) {
    return Allowance{
        .trials = 0, .reason = std::move(reason), .interrupts = config.should_stop_asap().value()};
  };
  if (now < MomentOf(config.minimum_runtime_constraint(), create_time, 0)) return {};
  if (now >= MomentOf(config.maximum_runtime_constraint(), create_time, kNever))
    return stop("its time is up (maximumRuntimeConstraint)");

  const int64_t ended = std::ranges::count_if(
      state.trials, [](const vertex::Trial& trial) { return spec::HasEnded(trial.state()); });
  const int64_t least = config.min_num_trials().value();
  const int64_t most = config.has_max_num_trials()
                           ? std::max<int64_t>(config.max_num_trials().value(), least)
                           : INT64_MAX;
  // The trials that the limit itself allowed are left to finish.
  if (std::ssize(state.trials) >= most)
    return {.trials = 0, .reason = "it has reached its number of trials (maxNumTrials)"};
  if (std::string stalled = ended < least ? "" : WhyStalled(state, now); !stalled.empty())
    return stop(std::move(stalled));
  return {.trials = most - state.trials.size()};
}

}  // namespace shunter::studies
