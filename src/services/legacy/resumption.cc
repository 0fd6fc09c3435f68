#include "services/legacy/resumption.h"

#include "api/spec/check_study.h"
#include "api/spec/legacy_job.h"
#include "services/studies/study_state.h"
#include "services/tuning/records.h"

namespace shunter::legacy {
namespace {

Status TakeStudy(const vertex::StudySpec& earlier, const ml::HyperparameterSpec& asked,
                 vertex::StudySpec& study) {
  if (study.parameters().empty()) {
    *study.mutable_parameters() = earlier.parameters();
    if (study.algorithm() == vertex::StudySpec::ALGORITHM_UNSPECIFIED)
      study.set_algorithm(earlier.algorithm());
  }
  const spec::MetricSpec& before = earlier.metrics(0);
  for (spec::MetricSpec& metric : *study.mutable_metrics()) {
    if (metric.metric_id() == spec::kDefaultLegacyMetric) metric.set_metric_id(before.metric_id());
    if (asked.goal() == ml::HyperparameterSpec::GOAL_TYPE_UNSPECIFIED)
      metric.set_goal(before.goal());
    if (metric.metric_id() == before.metric_id()) continue;
    return InvalidArgument(
        "The job {} tuned {}, so one that resumes it cannot tune {}. Leave out "
        "hyperparameterMetricTag.",
        asked.resume_previous_job_id(), Quoted(before.metric_id()), Quoted(metric.metric_id()));
  }
  return OkStatus();
}

}  // namespace

StatusOr<EarlierSearch> GoOnFrom(const store::Snapshot& snapshot, const std::string& earlier_name,
                                 const ml::HyperparameterSpec& asked, spec::AnyJob& job) {
  const std::string& id = asked.resume_previous_job_id();
  ASSIGN_OR_RETURN(const spec::AnyJob before, tuning::GetBareJob(snapshot, earlier_name));
  if (!before.tuning || !job.tuning)
    return InvalidArgument("resumePreviousJobId is {}, which is not a tuning job.", Quoted(id));
  if (!spec::HasEnded(before.common.state())) {
    return FailedPrecondition(
        "The job {} has not ended, so the two would try the same values. Cancel it, or wait for "
        "it.",
        id);
  }
  vertex::HyperparameterTuningJob& search = *job.tuning;
  RETURN_IF_ERROR(TakeStudy(before.tuning->study_spec(), asked, *search.mutable_study_spec()));
  EarlierSearch earlier;
  // The job is refused for these when it is checked, and a study with errors has no space.
  if (spec::HasErrors(spec::CheckTuning(spec::WithVertexMetricIds(search)))) return earlier;

  ASSIGN_OR_RETURN(earlier.run, snapshot.Get<StudyRun>(studies::RunOf(earlier_name)));
  ASSIGN_OR_RETURN(earlier.trials, snapshot.All<vertex::Trial>(studies::TrialsOf(earlier_name)));
  const search::Space space = spec::ProblemOf(search.study_spec()).space;
  for (const vertex::Trial& trial : earlier.trials) {
    const Status fits = spec::PointOf(space, trial.parameters()).status();
    if (fits.ok()) continue;
    return InvalidArgument(
        "Trial {} of {} does not fit these params. {} Widen them, or leave them out.", trial.id(),
        id, MessageOf(fits));
  }
  search.set_max_trial_count(search.max_trial_count() + static_cast<int>(earlier.trials.size()));
  return earlier;
}

Status PutEarlierTrials(store::Transaction& transaction, const std::string& job_name,
                        const EarlierSearch& earlier) {
  if (earlier.trials.empty()) return OkStatus();
  for (vertex::Trial trial : earlier.trials) {
    trial.set_name(Format("{}/{}", studies::TrialsOf(job_name), trial.id()));
    RETURN_IF_ERROR(transaction.Put(trial));
  }
  ASSIGN_OR_RETURN(StudyRun run, transaction.Get<StudyRun>(studies::RunOf(job_name)));
  run.set_last_trial_id(earlier.run.last_trial_id());
  *run.mutable_stopped_trials() = earlier.run.stopped_trials();
  *run.mutable_predicted_trials() = earlier.run.predicted_trials();
  run.set_earlier_trials(static_cast<int>(earlier.trials.size()));
  run.set_copied_trials(run.earlier_trials());
  return transaction.Put(run);
}

}  // namespace shunter::legacy
