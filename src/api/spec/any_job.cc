#include "api/spec/any_job.h"

#include "api/resource/fields.h"
#include "api/spec/nas_shape.h"
#include "base/file.h"

namespace shunter::spec {
namespace {

// The messages give these fields the same names and different numbers.
void CopyShared(const auto& from, auto& to) {
  to.set_name(from.name());
  to.set_display_name(from.display_name());
  to.set_state(from.state());
  *to.mutable_labels() = from.labels();
  if (from.has_encryption_spec()) *to.mutable_encryption_spec() = from.encryption_spec();
  if (from.has_error()) *to.mutable_error() = from.error();
  if (from.has_create_time()) *to.mutable_create_time() = from.create_time();
  if (from.has_start_time()) *to.mutable_start_time() = from.start_time();
  if (from.has_end_time()) *to.mutable_end_time() = from.end_time();
  if (from.has_update_time()) *to.mutable_update_time() = from.update_time();
}

void MoveShared(auto& from, vertex::CustomJob& to) {
  CopyShared(from, to);
  for (const char* field : {"name", "display_name", "state", "labels", "encryption_spec", "error",
                            "create_time", "start_time", "end_time", "update_time"})
    from.GetReflection()->ClearField(&from, from.GetDescriptor()->FindFieldByName(field));
}

}  // namespace

AnyJob AnyJob::Of(vertex::HyperparameterTuningJob job) {
  AnyJob any;
  MoveShared(job, any.common);
  any.common.mutable_job_spec()->Swap(job.mutable_trial_job_spec());
  job.clear_trial_job_spec();
  any.tuning = std::move(job);
  return any;
}

AnyJob AnyJob::Of(vertex::NasJob job) {
  AnyJob any;
  MoveShared(job, any.common);
  vertex::HyperparameterTuningJob& study = any.tuning.emplace();
  *study.mutable_study_spec() = StudyOf(job);
  const NasAlgorithm::SearchTrialSpec& search = AlgorithmOf(job).search_trial_spec();
  *any.common.mutable_job_spec() = search.search_trial_job_spec();
  study.set_max_trial_count(search.max_trial_count());
  study.set_parallel_trial_count(search.max_parallel_trial_count());
  study.set_max_failed_trial_count(search.max_failed_trial_count());
  NasAlgorithm& algorithm = MutableAlgorithmOf(job);
  algorithm.clear_search_trial_spec();
  if (!algorithm.metric().metric_id().empty()) algorithm.clear_metric();
  if (algorithm.multi_trial_algorithm() == NasAlgorithm::GRID_SEARCH)
    algorithm.set_multi_trial_algorithm(NasAlgorithm::REINFORCEMENT_LEARNING);
  any.nas = std::move(job);
  return any;
}

std::string_view AnyJob::Collection() const {
  if (nas) return kNasJobs;
  return tuning ? kTuningJobs : kCustomJobs;
}

std::string_view AnyJob::SpecField() const {
  if (nas) return kSearchSpecField;
  return tuning ? "trialJobSpec" : "jobSpec";
}

std::vector<vertex::CustomJobSpec*> AnyJob::Specs() {
  if (!nas || !AlgorithmOf(*nas).has_train_trial_spec()) return {common.mutable_job_spec()};
  return {common.mutable_job_spec(),
          MutableAlgorithmOf(*nas).mutable_train_trial_spec()->mutable_train_trial_job_spec()};
}

vertex::NasJob AnyJob::AsNasJob() const {
  vertex::NasJob job = nas.value_or(vertex::NasJob());
  CopyShared(common, job);
  if (!tuning) return job;
  NasAlgorithm& algorithm = MutableAlgorithmOf(job);
  NasAlgorithm::SearchTrialSpec& search = *algorithm.mutable_search_trial_spec();
  *search.mutable_search_trial_job_spec() = common.job_spec();
  search.set_max_trial_count(tuning->max_trial_count());
  search.set_max_parallel_trial_count(tuning->parallel_trial_count());
  search.set_max_failed_trial_count(tuning->max_failed_trial_count());
  const vertex::StudySpec& study = tuning->study_spec();
  if (study.algorithm() == vertex::StudySpec::GRID_SEARCH)
    algorithm.set_multi_trial_algorithm(NasAlgorithm::GRID_SEARCH);
  if (const MetricSpec& reward = study.metrics(0); !reward.metric_id().empty()) {
    algorithm.mutable_metric()->set_metric_id(reward.metric_id());
    algorithm.mutable_metric()->set_goal(
        static_cast<NasAlgorithm::MetricSpec::GoalType>(reward.goal()));
  }
  return job;
}

vertex::HyperparameterTuningJob AnyJob::AsTuningJob() const {
  vertex::HyperparameterTuningJob job = tuning.value_or(vertex::HyperparameterTuningJob());
  CopyShared(common, job);
  *job.mutable_trial_job_spec() = common.job_spec();
  return job;
}

std::string AnyJob::ToJson(bool indented) const {
  if (nas) return resource::ToJson(AsNasJob(), indented);
  return tuning ? resource::ToJson(AsTuningJob(), indented) : resource::ToJson(common, indented);
}

bool IsTuningJobName(std::string_view name) { return BaseName(ParentOf(name)) == kTuningJobs; }

bool IsNasJobName(std::string_view name) { return BaseName(ParentOf(name)) == kNasJobs; }

bool HasTrials(std::string_view name) { return IsTuningJobName(name) || IsNasJobName(name); }

}  // namespace shunter::spec
