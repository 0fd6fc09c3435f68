#include "services/legacy/job_view.h"

#include <algorithm>

#include "api/spec/predictions.h"
#include "api/spec/study_shape.h"

namespace shunter::legacy {
namespace {

using Output = ml::TrainingOutput;

ml::Job::State StateOf(vertex::JobState state) {
  ml::Job::State same = ml::Job::PREPARING;
  ml::Job::State_Parse(ReplaceAll(vertex::JobState_Name(state), "JOB_STATE_", ""), &same);
  return same;
}

ml::Job::State StateOf(const vertex::Trial& trial) {
  if (trial.state() == vertex::Trial::SUCCEEDED) return ml::Job::SUCCEEDED;
  if (trial.state() == vertex::Trial::INFEASIBLE) return ml::Job::FAILED;
  return trial.has_start_time() ? ml::Job::RUNNING : ml::Job::PREPARING;
}

Output::Metric MetricOf(const vertex::Measurement& measurement, const std::string& tag) {
  Output::Metric metric;
  metric.set_training_step(measurement.step_count());
  if (const std::optional<double> value = spec::ValueOf(measurement, tag))
    metric.set_objective_value(*value);
  return metric;
}

void ShowTrials(const vertex::HyperparameterTuningJob& job, const StudyRun& run, Output& output) {
  const spec::MetricSpec& objective = *spec::MetricsOf(job.study_spec()).front();
  const std::string& tag = objective.metric_id();
  output.set_is_hyperparameter_tuning_job(true);
  output.set_hyperparameter_metric_tag(tag);
  for (const vertex::Trial& trial : job.trials()) {
    Output::Trial& shown = *output.add_trials();
    shown.set_trial_id(trial.id());
    shown.set_state(StateOf(trial));
    shown.set_is_trial_stopped_early(std::ranges::count(run.stopped_trials(), trial.id()) > 0);
    for (const vertex::Trial::Parameter& parameter : trial.parameters())
      shown.mutable_hyperparameters()->insert(
          {parameter.parameter_id(), spec::ValueText(parameter.value())});
    for (const vertex::Measurement& measurement : trial.measurements()) {
      // This API has no way to mark a prediction.
      if (!spec::IsPredicted(measurement)) *shown.add_all_metrics() = MetricOf(measurement, tag);
    }
    if (trial.state() == vertex::Trial::SUCCEEDED)
      *shown.mutable_final_metric() = MetricOf(trial.final_measurement(), tag);
    if (trial.has_start_time()) *shown.mutable_start_time() = trial.start_time();
    if (trial.has_end_time()) *shown.mutable_end_time() = trial.end_time();
    if (spec::HasEnded(trial.state()))
      output.set_completed_trial_count(output.completed_trial_count() + 1);
  }
  // Scripts take the first for the best, as ML Engine listed them.
  std::ranges::stable_sort(*output.mutable_trials(), {}, [&](const Output::Trial& trial) {
    return trial.has_final_metric()
               ? spec::Oriented(objective, trial.final_metric().objective_value())
               : HUGE_VAL;
  });
}

}  // namespace

void ShowProgress(const spec::AnyJob& backing, const StudyRun& run, ml::Job& job) {
  const vertex::CustomJob& work = backing.common;
  job.clear_name();
  job.clear_backing_job();
  job.set_state(StateOf(work.state()));
  job.set_error_message(work.error().message());
  *job.mutable_create_time() = work.create_time();
  if (work.has_start_time()) *job.mutable_start_time() = work.start_time();
  if (work.has_end_time()) *job.mutable_end_time() = work.end_time();
  Output& output = *job.mutable_training_output();
  if (backing.tuning) ShowTrials(*backing.tuning, run, output);
}

}  // namespace shunter::legacy
