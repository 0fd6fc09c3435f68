#include "api/spec/rerun.h"

#include "api/spec/config.h"
#include "api/spec/experiment_shape.h"
#include "api/spec/metric_patterns.h"
#include "api/spec/output_folders.h"
#include "api/spec/parameter_references.h"
#include "api/spec/path_words.h"
#include "api/spec/study_shape.h"
#include "base/file.h"

namespace shunter::spec {
namespace {

// The built-in recipes name the folder after the job, whose default name ends in the time.
bool IsARecipesOutput(const AnyJob& job) {
  const std::string& name = job.common.display_name();
  const std::string& output = OutputOf(job.common.job_spec());
  const std::string time = name.substr(name.rfind('_') + 1);
  return (output.ends_with("/jobs/" + name) || output.ends_with("/t5x_jobs/" + name)) &&
         (output.starts_with(Format("gs://{}/", kDefaultBucket)) ||
          (time.size() == 14 && IsDigits(time)));
}

std::string NewFolderBeside(const std::string& generated) {
  return NewOutputFolder(ParentOf(ParentOf(generated)));
}

void MoveOutput(AnyJob& job, const std::string& fresh) {
  const std::string old = OutputOf(job.common.job_spec());
  const auto moved = [&](const std::string& path) -> std::optional<std::string> {
    const bool is_mounted = path.starts_with('/');
    std::string_view rest = path;
    if (!ConsumePrefix(rest, is_mounted ? MountedPath(old) : old)) return std::nullopt;
    // The job's inputs stay where they were staged.
    const bool is_input = rest.starts_with("/staged/") || rest.ends_with(".gin");
    if (is_input || !(rest.empty() || rest.starts_with('/'))) return std::nullopt;
    return Format("{}{}", is_mounted ? MountedPath(fresh) : fresh, rest);
  };
  for (vertex::CustomJobSpec* spec : job.Specs()) {
    if (spec->has_base_output_directory()) {
      std::string& output = *spec->mutable_base_output_directory()->mutable_output_uri_prefix();
      output = moved(output).value_or(output);
    }
    for (vertex::WorkerPoolSpec& pool : *spec->mutable_worker_pool_specs()) {
      for (std::string* word : WordsOf(pool)) *word = WithPathsReplaced(*word, moved);
    }
  }
}

bool IsTrial(const AnyJob& job) { return !job.tuning && !SearchIdOf(job.common).empty(); }

// A trial's program may need the variables that only a search sets. Nothing reads its reports.
void KeepTrialVariables(const std::string& trial_id, AnyJob& job) {
  job.common.mutable_labels()->erase(std::string(kTuningJobLabel));
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (!RunsCode(pool)) continue;
    RemoveVariable(pool, kMetricPatternsVariable);
    // They come first, since a variable can refer only to earlier ones.
    const auto own = std::exchange(MutableEnvOf(pool), {});
    SetVariable(pool, "CLOUD_ML_TRIAL_ID", trial_id);
    SetVariable(pool, "CLOUD_ML_HP_METRIC_TAG", "metric");
    SetVariable(pool, "CLOUD_ML_HP_METRIC_FILE", "/tmp/metrics-$(CLOUD_ML_JOB_ID)-$(RANK)");
    for (const vertex::EnvVar& variable : own) SetVariable(pool, variable.name(), variable.value());
  }
}

}  // namespace

void StartAfresh(AnyJob& job) {
  const std::string output = OutputOf(job.common.job_spec());
  if (IsTrial(job)) {
    // Programs name folders by this id, and the copy must not write to the trial's.
    KeepTrialVariables("$(CLOUD_ML_JOB_ID)", job);
    const std::string of_search = IsDigits(BaseName(output)) ? ParentOf(output) : output;
    if (!output.empty()) {
      MoveOutput(job, IsGeneratedOutput(of_search) ? NewFolderBeside(of_search)
                                                   : NewOutputFolder(of_search));
    }
  } else if (IsGeneratedOutput(output) || IsARecipesOutput(job)) {
    MoveOutput(job, NewFolderBeside(output));
  }
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (HasTask(pool)) RemoveVariable(pool, kResumeVariable);
  }
}

void CarryOn(AnyJob& job) {
  // With the same seed, a search begins with the same values in the same trials' folders.
  if (job.tuning) {
    job.common.mutable_labels()->insert({std::string(kSeedLabel), BaseName(job.common.name())});
    return;
  }
  if (IsTrial(job)) KeepTrialVariables(TrialIdOf(job.common), job);
  const std::string first_id = BaseName(KeptFolderOf(job.common));
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (RunsCode(pool)) SetVariable(pool, kResumeVariable, first_id);
  }
}

void RenewGeneratedOutput(AnyJob& job) {
  const std::string output = OutputOf(job.common.job_spec());
  if (IsGeneratedOutput(output)) MoveOutput(job, NewFolderBeside(output));
}

void MarkAsTrialOf(const std::string& search, const vertex::StudySpec& study, AnyJob& job) {
  // Google's trials do not have this label.
  (*job.common.mutable_labels())[std::string(kTuningJobLabel)] = BaseName(search);
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (RunsCode(pool))
      SetVariable(pool, "CLOUD_ML_HP_METRIC_TAG", MetricsOf(study)[0]->metric_id());
  }
}

void ForgetRevision(AnyJob& job) {
  for (const std::string_view label : {kCommitLabel, kDirtyLabel})
    job.common.mutable_labels()->erase(std::string(label));
}

}  // namespace shunter::spec
