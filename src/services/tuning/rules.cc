#include "services/tuning/rules.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/nas_shape.h"
#include "services/jobs/lifecycle.h"
#include "services/studies/results.h"
#include "services/studies/trial_stopping.h"
#include "services/tuning/reports.h"

namespace shunter::tuning {
namespace {

using vertex::Trial;

// Where the user set no limit. Even a space that is half infeasible seldom gives so many.
constexpr int kMaxFailuresInARow = 10;

constexpr const char* kStoppedByFailure = "It was stopped when the job failed.";
constexpr const char* kCancelled = "It was cancelled.";

// Empty if the job may go on.
std::string WhyTooMany(const vertex::HyperparameterTuningJob& job, const StudyRun& run,
                       const Trial& trial) {
  if (const int limit = job.max_failed_trial_count(); limit > 0) {
    return run.failures() < limit ? ""
                                  : Format("{} failed, which is the maxFailedTrialCount.",
                                           Counted(run.failures(), "trial"));
  }
  constexpr std::string_view kAdvice = "Set maxFailedTrialCount to go on after that.";
  if (trial.id() == "1") return Format("The first trial failed. {}", kAdvice);
  return run.failures_in_a_row() < kMaxFailuresInARow
             ? ""
             : Format("{} trials in a row failed. {}", kMaxFailuresInARow, kAdvice);
}

JobRun::Verdict Failed(std::string_view why, const Trial& trial) {
  return jobs::MakeVerdict(
      vertex::JOB_STATE_FAILED,
      InvalidArgument("{}\nTrial {}: {}", why, trial.id(), trial.infeasible_reason()));
}

}  // namespace

void Conclude(const vertex::HyperparameterTuningJob& job, const vertex::CustomJob& custom,
              const TrialReports& reports, std::string_view unreadable_line,
              studies::StudyState& state, Trial& trial) {
  const Nanos end = resource::FromTimestamp(custom.end_time());
  const bool stopped = trial.state() == Trial::STOPPING;
  const bool cancelled = custom.error().code() == static_cast<int>(StatusCode::kCancelled);
  if (cancelled && !stopped) {
    // That says nothing of its parameters, so it is not a failure.
    const bool by_job = state.run.verdict().state() == vertex::JOB_STATE_FAILED;
    return studies::GiveUp(trial, by_job ? kStoppedByFailure : kCancelled, end);
  }

  std::vector<vertex::Measurement> measurements = MeasurementsOf(state.spec, reports);
  if (studies::HasPrediction(state, trial)) measurements.push_back(*trial.measurements().rbegin());
  vertex::Measurement result = studies::SelectFinal(state.spec, measurements);
  std::string fault = WhyNoResult(state.spec, reports, result, unreadable_line);
  // One that ran out of time has a result if it reported one, as one that was stopped has.
  if (custom.state() == vertex::JOB_STATE_FAILED || (custom.has_error() && !fault.empty()))
    fault = custom.error().message();
  if (fault.empty()) {
    state.run.set_failures_in_a_row(0);
    return studies::Succeed(trial, std::move(result), end);
  }
  if (cancelled) return studies::GiveUp(trial, "It was stopped before it had a result.", end);

  studies::GiveUp(trial, fault, end);
  state.run.set_failures(state.run.failures() + 1);
  state.run.set_failures_in_a_row(state.run.failures_in_a_row() + 1);
  if (const std::string why = WhyTooMany(job, state.run, trial);
      !why.empty() && !state.run.has_verdict())
    *state.run.mutable_verdict() = Failed(why, trial);
}

bool WasInterrupted(const Trial& trial) {
  return trial.infeasible_reason() == kStoppedByFailure || trial.infeasible_reason() == kCancelled;
}

std::vector<size_t> LeadersOfLastRound(const studies::StudyState& state, size_t round,
                                       size_t count) {
  const auto end_of = [&](size_t i) {
    return std::pair(resource::FromTimestamp(state.trials[i].end_time()), i);
  };
  std::vector<std::pair<Nanos, size_t>> ends;
  for (size_t i = 0; i < state.trials.size(); ++i) {
    if (spec::HasEnded(state.trials[i].state())) ends.push_back(end_of(i));
  }
  if (ends.size() < round) return {};
  const auto last = ends.begin() + (ends.size() / round * round) - 1;
  std::ranges::nth_element(ends, last);
  std::vector<size_t> leaders;
  for (const size_t i : spec::BestFirst(state.spec, state.trials)) {
    if (leaders.size() == count ||
        !spec::IsWithinLimits(state.spec, state.trials[i].final_measurement()))
      break;
    if (end_of(i) <= *last) leaders.push_back(i);
  }
  return leaders;
}

JobRun::Verdict FinalVerdict(const studies::StudyState& state, std::string_view noun) {
  if (state.run.has_verdict()) return state.run.verdict();
  if (state.trials.empty() || std::ranges::count(state.trials, Trial::SUCCEEDED, &Trial::state) > 0)
    return jobs::MakeVerdict(vertex::JOB_STATE_SUCCEEDED);
  return Failed(Format("No {} succeeded.", noun), state.trials.back());
}

}  // namespace shunter::tuning
