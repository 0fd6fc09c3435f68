#include "services/tuning/trial_job.h"

#include <unistd.h>
#include <algorithm>

#include "api/spec/check_job.h"
#include "api/spec/dna_spec.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/parameter_references.h"
#include "api/spec/study_shape.h"
#include "base/file.h"
#include "services/jobs/vertex_variables.h"
#include "services/tuning/placed_parameters.h"

namespace shunter::tuning {
namespace {

void AddArguments(const Strings& ids, const vertex::Trial& trial, vertex::WorkerPoolSpec& pool) {
  const Strings placed = spec::PlacedParameters(pool, ids);
  PlaceParameters(ids, trial.parameters(), pool);
  const bool takes_pairs =
      pool.has_python_package_spec() || !spec::VariableOf(pool, spec::kMlEngineVariable).empty();
  const std::string job_dir = spec::JobDirOf(pool);
  auto& arguments = spec::MutableArgsOf(pool);
  if (!job_dir.empty()) arguments.DeleteSubrange(arguments.size() - 2, 2);
  for (const vertex::Trial::Parameter& parameter : trial.parameters()) {
    if (std::ranges::count(placed, parameter.parameter_id()) > 0) continue;
    const std::string flag = "--" + parameter.parameter_id();
    const std::string value = spec::ValueText(parameter.value());
    // argparse would take a word such as -1e-05 for a flag.
    const bool two_words = takes_pairs && !value.starts_with('-');
    for (const std::string& word :
         two_words ? Strings{flag, value} : Strings{Format("{}={}", flag, value)})
      arguments.Add(jobs::EscapeReferences(word));
  }
  if (job_dir.empty()) return;
  *arguments.Add() = spec::kJobDirFlag;
  *arguments.Add() = spec::TrialFolder(job_dir, trial.id());
}

void AddNasArguments(const vertex::Trial& trial, const std::string& folder,
                     vertex::WorkerPoolSpec& pool) {
  auto& arguments = spec::MutableArgsOf(pool);
  arguments.Add(
      jobs::EscapeReferences("--nas_params_str=" + spec::NasParamsOf(trial.parameters())));
  if (!folder.empty())
    arguments.Add(jobs::EscapeReferences(Format("{}={}", spec::kJobDirFlag, folder)));
}

}  // namespace

std::string TrialLabel(StageKind kind, const vertex::Trial& trial) {
  return kind == StageKind::kTrain ? "train-" + trial.id() : trial.id();
}

vertex::CustomJob JobOfTrial(const vertex::HyperparameterTuningJob& job, StageKind kind,
                             const vertex::Trial& trial) {
  vertex::CustomJob custom;
  const std::string ending = "-trial-" + TrialLabel(kind, trial);
  custom.set_display_name(
      Format("{}{}", FirstCodePoints(job.display_name(), spec::kLongestDisplayName - ending.size()),
             ending));
  *custom.mutable_labels() = job.labels();
  (*custom.mutable_labels())[std::string(spec::kTuningJobLabel)] = BaseName(job.name());
  vertex::CustomJobSpec& spec = *custom.mutable_job_spec();
  spec = job.trial_job_spec();
  if (spec.has_base_output_directory()) {
    std::string& folder = *spec.mutable_base_output_directory()->mutable_output_uri_prefix();
    folder = spec::TrialFolder(folder, trial.id());
  }
  for (vertex::WorkerPoolSpec& pool : *spec.mutable_worker_pool_specs()) {
    if (!spec::RunsCode(pool)) continue;
    if (kind == StageKind::kTuning) {
      AddArguments(spec::ParameterIdsOf(job.study_spec()), trial, pool);
    } else {
      AddNasArguments(trial, spec::OutputOf(spec), pool);
    }
  }
  return custom;
}

std::string WhyNotWritable(std::string folder) {
  while (!Exists(folder) && folder.size() > 1) folder = ParentOf(folder);
  if (!IsFolder(folder)) return Format("{} is a file, and not a folder.", Quoted(BaseName(folder)));
  return access(folder.c_str(), W_OK | X_OK) == 0 ? "" : MessageOf(SystemError("{}", folder));
}

}  // namespace shunter::tuning
