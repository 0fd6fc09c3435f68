#include "client/launcher/rerun.h"

#include "api/spec/config.h"
#include "api/spec/experiment_shape.h"
#include "api/spec/metric_patterns.h"
#include "api/spec/output_folders.h"
#include "api/spec/parameter_references.h"
#include "base/file.h"
#include "client/launcher/inputs.h"
#include "client/launcher/staging.h"

namespace shunter::launcher {
namespace {

// The built-in recipes name the folder after the job, whose default name ends in the time.
bool IsARecipesOutput(const spec::AnyJob& job) {
  const std::string& name = job.common.display_name();
  const std::string& output = spec::OutputOf(job.common.job_spec());
  const std::string time = name.substr(name.rfind('_') + 1);
  return (output.ends_with("/jobs/" + name) || output.ends_with("/t5x_jobs/" + name)) &&
         (output.starts_with(Format("gs://{}/", spec::kDefaultBucket)) ||
          (time.size() == 14 && IsDigits(time)));
}

std::string NewFolderBeside(const std::string& generated) {
  return spec::NewOutputFolder(ParentOf(ParentOf(generated)));
}

void MoveOutput(spec::AnyJob& job, const std::string& fresh) {
  const std::string old = spec::OutputOf(job.common.job_spec());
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
      for (std::string* word : spec::WordsOf(pool)) *word = WithPathsReplaced(*word, moved);
    }
  }
}

bool IsTrial(const spec::AnyJob& job) {
  return !job.tuning && !spec::SearchIdOf(job.common).empty();
}

// A trial's program may need the variables that only a search sets. Nothing reads its reports.
void KeepTrialVariables(const std::string& trial_id, spec::AnyJob& job) {
  job.common.mutable_labels()->erase(std::string(spec::kTuningJobLabel));
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (!spec::RunsCode(pool)) continue;
    spec::RemoveVariable(pool, spec::kMetricPatternsVariable);
    // They come first, since a variable can refer only to earlier ones.
    const auto own = std::exchange(spec::MutableEnvOf(pool), {});
    spec::SetVariable(pool, "CLOUD_ML_TRIAL_ID", trial_id);
    spec::SetVariable(pool, "CLOUD_ML_HP_METRIC_TAG", "metric");
    spec::SetVariable(pool, "CLOUD_ML_HP_METRIC_FILE", "/tmp/metrics-$(CLOUD_ML_JOB_ID)-$(RANK)");
    for (const vertex::EnvVar& variable : own)
      spec::SetVariable(pool, variable.name(), variable.value());
  }
}

}  // namespace

void StartAfresh(spec::AnyJob& job) {
  const std::string output = spec::OutputOf(job.common.job_spec());
  if (IsTrial(job)) {
    // Programs name folders by this id, and the copy must not write to the trial's.
    KeepTrialVariables("$(CLOUD_ML_JOB_ID)", job);
    const std::string of_search = IsDigits(BaseName(output)) ? ParentOf(output) : output;
    if (!output.empty()) {
      MoveOutput(job, spec::IsGeneratedOutput(of_search) ? NewFolderBeside(of_search)
                                                         : spec::NewOutputFolder(of_search));
    }
  } else if (spec::IsGeneratedOutput(output) || IsARecipesOutput(job)) {
    MoveOutput(job, NewFolderBeside(output));
  }
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (spec::HasTask(pool)) spec::RemoveVariable(pool, spec::kResumeVariable);
  }
}

void CarryOn(spec::AnyJob& job) {
  // With the same seed, a search begins with the same values in the same trials' folders.
  if (job.tuning) {
    job.common.mutable_labels()->insert(
        {std::string(spec::kSeedLabel), BaseName(job.common.name())});
    return;
  }
  if (IsTrial(job)) KeepTrialVariables(spec::TrialIdOf(job.common), job);
  const std::string first_id = BaseName(spec::KeptFolderOf(job.common));
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (spec::RunsCode(pool)) spec::SetVariable(pool, spec::kResumeVariable, first_id);
  }
}

void RenewGeneratedOutput(spec::AnyJob& job) {
  const std::string output = spec::OutputOf(job.common.job_spec());
  if (spec::IsGeneratedOutput(output)) MoveOutput(job, NewFolderBeside(output));
}

}  // namespace shunter::launcher
