#include "services/tuning/inheritance.h"

#include <algorithm>

#include "api/spec/dna_spec.h"
#include "base/file.h"
#include "services/studies/study_state.h"
#include "services/tuning/records.h"
#include "services/tuning/rules.h"

namespace shunter::tuning {
namespace {

using vertex::Trial;

// It only has to choose or give an architecture.
void DropHistory(std::vector<Trial>& trials) {
  for (Trial& trial : trials) trial.clear_measurements();
}

Status TakeSpecification(const vertex::NasJob& earlier, vertex::NasJob& job) {
  const vertex::NasJobSpec& known = earlier.nas_job_spec();
  vertex::NasJobSpec& own = *job.mutable_nas_job_spec();
  const spec::NasAlgorithm& before = spec::AlgorithmOf(earlier);
  spec::NasAlgorithm& now = spec::MutableAlgorithmOf(job);
  if (own.search_space_spec().empty()) own.set_search_space_spec(known.search_space_spec());
  if (now.metric().metric_id().empty()) *now.mutable_metric() = before.metric();
  if (own.search_space_spec() != known.search_space_spec() ||
      now.metric().metric_id() != before.metric().metric_id()) {
    return InvalidArgument(
        "A job that resumes {} must keep its searchSpaceSpec and its metric. Leave them out.",
        earlier.name());
  }
  if (now.multi_trial_algorithm() == spec::NasAlgorithm::MULTI_TRIAL_ALGORITHM_UNSPECIFIED)
    now.set_multi_trial_algorithm(before.multi_trial_algorithm());
  if (now.has_search_trial_spec()) return OkStatus();
  // Trials count from 1 again, so the same folders would be overwritten.
  const auto move_aside = [&](vertex::CustomJobSpec& spec, std::string_view stage) {
    if (!spec.has_base_output_directory()) return;
    std::string& folder = *spec.mutable_base_output_directory()->mutable_output_uri_prefix();
    folder = Format("{}/resumed_{}/nas/{}", Cut(folder, "/nas/").first, NowNanos(), stage);
  };
  *now.mutable_search_trial_spec() = before.search_trial_spec();
  move_aside(*now.mutable_search_trial_spec()->mutable_search_trial_job_spec(), "search");
  if (now.has_train_trial_spec() || !before.has_train_trial_spec()) return OkStatus();
  *now.mutable_train_trial_spec() = before.train_trial_spec();
  move_aside(*now.mutable_train_trial_spec()->mutable_train_trial_job_spec(), "train");
  return OkStatus();
}

std::string_view WithoutSlash(std::string_view folder) {
  return folder.substr(0, folder.find_last_not_of('/') + 1);
}

// The newest, or "".
StatusOr<std::string> JobThatWroteTo(const store::Snapshot& snapshot, const std::string& parent,
                                     std::string_view folder) {
  vertex::NasJob job;
  std::string name;
  const store::Range project{.collection = Format("{}/*/{}", ParentOf(parent), spec::kNasJobs),
                             .is_pattern = true};
  RETURN_IF_ERROR(snapshot.Scan(project, job, [&](int64_t /*position*/) {
    const auto& spec = spec::AlgorithmOf(job).search_trial_spec().search_trial_job_spec();
    if (WithoutSlash(spec::OutputOf(spec)) == WithoutSlash(folder)) name = job.name();
    return name.empty();
  }));
  return name;
}

}  // namespace

StatusOr<std::vector<Trial>> Resume(const store::Snapshot& snapshot, const std::string& parent,
                                    vertex::NasJob& job) {
  const std::string id = job.nas_job_spec().resume_nas_job_id();
  if (id.empty()) return std::vector<Trial>();
  const std::string name = Format("{}/{}/{}", parent, spec::kNasJobs, BaseName(id));
  StatusOr<vertex::NasJob> earlier = snapshot.Get<vertex::NasJob>(name);
  if (absl::IsNotFound(earlier.status())) {
    return NotFound("resumeNasJobId is {}, and this project and region have no such NAS job.",
                    Quoted(id));
  }
  RETURN_IF_ERROR(earlier.status());
  if (!spec::HasEnded(earlier->state())) {
    return FailedPrecondition(
        "The job {} has not ended, so the two would train the same architectures. Cancel it, or "
        "wait for it.",
        name);
  }
  ASSIGN_OR_RETURN(*earlier->mutable_nas_job_spec()->mutable_search_space_spec(),
                   GetSpace(snapshot, name));
  RETURN_IF_ERROR(TakeSpecification(*earlier, job));
  ASSIGN_OR_RETURN(auto trials, snapshot.All<Trial>(InheritedTrialsOf(name)));
  ASSIGN_OR_RETURN(auto own, snapshot.All<Trial>(studies::TrialsOf(name)));
  std::erase_if(own, WasInterrupted);
  // Then the fault was the program's and not the architectures', which deserve another try.
  if (std::ranges::count(own, Trial::SUCCEEDED, &Trial::state) == 0) own.clear();
  std::ranges::move(own, std::back_inserter(trials));
  DropHistory(trials);
  const vertex::StudySpec study = spec::StudyOf(job);
  for (const spec::MetricSpec& metric : study.metrics()) {
    const auto lacking = std::ranges::find_if(trials, [&](const Trial& trial) {
      return trial.state() == Trial::SUCCEEDED &&
             !spec::ValueOf(trial.final_measurement(), metric.metric_id());
    });
    if (lacking == trials.end()) continue;
    return InvalidArgument("The trials of {} did not report {}, so it cannot be limited now.", name,
                           Quoted(metric.metric_id()));
  }
  return trials;
}

StatusOr<std::vector<Trial>> TrialsToRetrain(const store::Snapshot& snapshot,
                                             const std::string& parent, const vertex::NasJob& job) {
  const auto& trainer = spec::AlgorithmOf(job).search_trial_spec().search_trial_job_spec();
  const std::string folder = spec::FlagOf(trainer, spec::kRetrainFolderFlag);
  const std::string ids = spec::FlagOf(trainer, spec::kRetrainTrialsFlag);
  std::vector<Trial> trials;
  if (folder.empty() || ids.empty()) return trials;
  ASSIGN_OR_RETURN(const std::string name, JobThatWroteTo(snapshot, parent, folder));
  if (name.empty()) return trials;
  const auto space = spec::ReadDnaSpec(job.nas_job_spec().search_space_spec());
  for (const std::string& id : Split(ids, ',')) {
    StatusOr<Trial> trial = snapshot.Get<Trial>(Format("{}/{}", studies::TrialsOf(name), Trim(id)));
    if (absl::IsNotFound(trial.status())) {
      return InvalidArgument("{} lists {}, which is not a trial of {}.", spec::kRetrainTrialsFlag,
                             Quoted(id), name);
    }
    ASSIGN_OR_RETURN(trials.emplace_back(), std::move(trial));
    if (!space.ok() || !spec::PointOf(*space, trials.back().parameters()).ok())
      return std::vector<Trial>();
  }
  DropHistory(trials);
  return trials;
}

}  // namespace shunter::tuning
