#include "services/tuning/rules.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/nas_shape.h"
#include "services/jobs/lifecycle.h"
#include "services/studies/results.h"
#include "services/tuning/failure_cause.h"
#include "services/tuning/reports.h"

namespace shunter::tuning {
namespace {

using vertex::Trial;

// Where the user set no limit. Even a space that is half infeasible seldom gives so many.
constexpr int kMaxFailuresInARow = 10;
// The same for a search's first trials, if their error does not tell its cause.
constexpr int kMaxFirstFailuresAlike = 3;

constexpr const char* kStoppedByFailure = "It was stopped when the job failed.";
constexpr const char* kCancelled = "It was cancelled.";

// Whether every one of `trials` failed with the same words, though each parameter changed.
bool FailedAlike(std::span<const Trial> trials) {
  const auto symptom_of = [](const Trial& trial) {
    const Strings lines = Split(trial.infeasible_reason(), '\n');
    return std::pair(lines.front(), lines.back());
  };
  const auto is_in_all = [&](const Trial::Parameter& parameter) {
    return std::ranges::all_of(trials, [&](const Trial& trial) {
      const auto same = std::ranges::find(trial.parameters(), parameter.parameter_id(),
                                          &Trial::Parameter::parameter_id);
      return same != trial.parameters().end() &&
             spec::ValueText(same->value()) == spec::ValueText(parameter.value());
    });
  };
  return std::ranges::none_of(trials.front().parameters(), is_in_all) &&
         std::ranges::all_of(trials, [&](const Trial& trial) {
           return symptom_of(trial) == symptom_of(trials.front());
         });
}

// Why the first trials show that the command cannot work, or "". `trial` has just failed.
std::string WhyBroken(const vertex::HyperparameterTuningJob& job, const studies::StudyState& state,
                      const Trial& trial, FailureCause cause) {
  if (cause == FailureCause::kParameters) return "";
  // The shell that extends a search may lack what its earlier trials had.
  const auto trials = std::span(state.trials).subspan(state.run.earlier_trials());
  const bool another_worked = std::ranges::any_of(trials, [&](const Trial& other) {
    return &other != &trial && !other.measurements().empty();
  });
  const std::span failed(trials.begin(), std::ranges::find_if(trials, [](const Trial& other) {
                           return other.state() != Trial::INFEASIBLE;
                         }));
  // An earlier trial that still runs may yet show that the command works.
  if (another_worked || std::ranges::count(failed, trial.id(), &Trial::id) == 0) return "";
  if (cause == FailureCause::kCommand) {
    return Format("{} failed, and its command is at fault, not its parameters.",
                  &trial == trials.data() ? "The first trial" : "A trial");
  }
  const int enough = std::max(kMaxFirstFailuresAlike, job.parallel_trial_count());
  if (std::ssize(failed) < enough || !FailedAlike(failed)) return "";
  return Format("The first {} trials failed in the same way, whatever their parameters.",
                failed.size());
}

// Empty if the job may go on.
std::string WhyTooMany(const vertex::HyperparameterTuningJob& job, const studies::StudyState& state,
                       const Trial& trial, FailureCause cause) {
  const StudyRun& run = state.run;
  if (const int limit = job.max_failed_trial_count(); limit > 0) {
    return run.failures() < limit ? ""
                                  : Format("{} failed, which is the maxFailedTrialCount.",
                                           Counted(run.failures(), "trial"));
  }
  const std::string why = run.failures_in_a_row() < kMaxFailuresInARow
                              ? WhyBroken(job, state, trial, cause)
                              : Format("{} trials in a row failed.", kMaxFailuresInARow);
  return why.empty() ? "" : why + " Set maxFailedTrialCount (--max-failed) to go on after that.";
}

// Why a trial whose program is done has no result, or "" if `result` is one.
std::string FaultOf(const vertex::StudySpec& spec, const Findings& findings,
                    const vertex::Measurement& result) {
  std::string fault = WhyNoResult(spec, *findings.reports, result, findings.unreadable_line);
  if (studies::MissingMetrics(spec, result).empty()) return fault;
  if (!findings.why_not_printed.empty()) return findings.why_not_printed;
  return findings.event_trouble.empty() ? fault : Format("{} {}", fault, findings.event_trouble);
}

FailureCause CauseOf(const vertex::CustomJob& custom, const Findings& findings,
                     const studies::StudyState& state, const Trial& trial,
                     const vertex::Measurement& result) {
  if (custom.has_error())
    return CauseOfFailure(custom.error(), findings.last_lines, trial.parameters());
  if (CauseInOutput(findings.last_lines, trial.parameters()) == FailureCause::kParameters)
    return FailureCause::kParameters;
  // It ran to its end. If it never reported the metric, and no trial ever has, none will.
  const bool is_never_reported =
      !studies::MissingMetrics(state.spec, result).empty() &&
      std::ranges::count(state.trials, Trial::SUCCEEDED, &Trial::state) == 0;
  return is_never_reported ? FailureCause::kCommand : FailureCause::kParameters;
}

JobRun::Verdict Failed(std::string_view why, const Trial& trial) {
  return jobs::MakeVerdict(
      vertex::JOB_STATE_FAILED,
      InvalidArgument("{}\nTrial {}: {}", why, trial.id(), trial.infeasible_reason()));
}

}  // namespace

void Conclude(const vertex::HyperparameterTuningJob& job, const vertex::CustomJob& custom,
              const Findings& findings, studies::StudyState& state, Trial& trial) {
  const Nanos end = resource::FromTimestamp(custom.end_time());
  const bool stopped = trial.state() == Trial::STOPPING;
  const bool cancelled = custom.error().code() == static_cast<int>(StatusCode::kCancelled);
  if (cancelled && !stopped) {
    // That says nothing of its parameters, so it is not a failure.
    const bool by_job = state.run.verdict().state() == vertex::JOB_STATE_FAILED;
    return studies::GiveUp(trial, by_job ? kStoppedByFailure : kCancelled, end);
  }

  vertex::Measurement result =
      studies::SelectFinal(state.spec, MeasurementsOf(state.spec, *findings.reports));
  std::string fault = FaultOf(state.spec, findings, result);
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
  const FailureCause cause = CauseOf(custom, findings, state, trial, result);
  if (const std::string why = WhyTooMany(job, state, trial, cause);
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
