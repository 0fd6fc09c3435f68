#include "api/spec/check_nas.h"

#include <algorithm>

#include "api/spec/check_space.h"
#include "api/spec/check_study.h"
#include "api/spec/dna_spec.h"

namespace shunter::spec {
namespace {

void CheckSearchSpace(const vertex::NasJob& job, const Site& site, const Site& count) {
  const StatusOr<search::Space> space = ReadDnaSpec(job.nas_job_spec().search_space_spec());
  if (!space.ok()) return site.Error("{}", MessageOf(space.status()));
  const bool grid = AlgorithmOf(job).multi_trial_algorithm() == NasAlgorithm::GRID_SEARCH;
  const auto range = std::ranges::find(*space, false, &search::Parameter::IsListed);
  if (grid && range != space->end()) {
    return site.Error("has the float {}, which a grid cannot cover. List values with pg.oneof.",
                      Quoted(range->id));
  }
  if (space->empty()) site.Warn("has no decisions, so there is only one architecture.");
  // Counting takes time for each decision of each point.
  constexpr int kMaxCounted = 5000;
  const int total = AlgorithmOf(job).search_trial_spec().max_trial_count();
  if (total < 1 || total > kMaxCounted) return;
  CheckCoverage({.space = *space,
                 .algorithm = grid ? search::Algorithm::kGrid : search::Algorithm::kArchitecture},
                total, count);
}

void CheckReward(const NasAlgorithm::MetricSpec& metric, const Site& site) {
  CheckId(metric.metric_id(), site.Field("metricId"));
  CheckReportable(metric.metric_id(), site.Field("metricId"));
  if (!NasAlgorithm::MetricSpec::GoalType_IsValid(metric.goal()))
    site.Field("goal").Error("must be MAXIMIZE or MINIMIZE.");
}

void CheckLimits(const NasAlgorithm& algorithm, const Site& site) {
  const auto limits = LimitsOf(algorithm.search_trial_spec().search_trial_job_spec());
  if (!limits.ok()) return site.Error("{}", MessageOf(limits.status()));
  for (const MetricSpec& limit : *limits) {
    if (limit.metric_id() == algorithm.metric().metric_id() || IsReportField(limit.metric_id()))
      site.Error("limits {}. Name a cost that the trials report.", Quoted(limit.metric_id()));
  }
}

void CheckFolder(const vertex::CustomJobSpec& spec, const Site& site) {
  std::string_view folder = OutputOf(spec);
  if (folder.ends_with('/')) folder.remove_suffix(1);
  if (folder.empty() || folder.ends_with("nas/search") || folder.ends_with("nas/train")) return;
  site.Field("baseOutputDirectory")
      .Warn("does not end in nas/search or nas/train, so Google's cloud_nas_utils will refuse it.");
}

void CheckSecondStage(const NasAlgorithm& algorithm, const Site& site) {
  const NasAlgorithm::TrainTrialSpec& train = algorithm.train_trial_spec();
  CheckCount(train.max_parallel_trial_count(), kMaxParallelTrials,
             site.Field("maxParallelTrialCount"));
  CheckCount(train.frequency(), kMaxTrials, site.Field("frequency"));
  const int total = algorithm.search_trial_spec().max_trial_count();
  if (train.frequency() > 0 && total % train.frequency() != 0) {
    site.Field("frequency")
        .Warn("is {}, so no second stage follows the last {}. Make it divide the maxTrialCount.",
              train.frequency(), Counted(total % train.frequency(), "search trial"));
  }
  const auto folder_of = [](const vertex::CustomJobSpec& spec) { return OutputOf(spec); };
  const std::string folder = folder_of(train.train_trial_job_spec());
  if (!folder.empty() &&
      folder == folder_of(algorithm.search_trial_spec().search_trial_job_spec())) {
    site.Field("trainTrialJobSpec.baseOutputDirectory")
        .Error("is that of the search, whose output it would overwrite. End it in nas/train.");
  }
  CheckFolder(train.train_trial_job_spec(), site.Field("trainTrialJobSpec"));
}

}  // namespace

Diagnostics CheckNas(const vertex::NasJob& job) {
  Diagnostics diagnostics;
  const Site site(&diagnostics, std::string(kNasAlgorithmField));
  const Site search = site.Field("searchTrialSpec");
  const Site space(&diagnostics, "nasJobSpec.searchSpaceSpec");
  const NasAlgorithm& algorithm = AlgorithmOf(job);
  const NasAlgorithm::SearchTrialSpec& trials = algorithm.search_trial_spec();
  const bool resumes = !job.nas_job_spec().resume_nas_job_id().empty();
  if (!job.nas_job_spec().search_space_spec().empty()) {
    CheckSearchSpace(job, space, search.Field("maxTrialCount"));
  } else if (!resumes) {
    space.Error("is missing. Give the JSON of a PyGlove DNASpec, as a string.");
  }
  if (!resumes || algorithm.has_metric()) CheckReward(algorithm.metric(), site.Field("metric"));
  if (!NasAlgorithm::MultiTrialAlgorithm_IsValid(algorithm.multi_trial_algorithm()))
    site.Field("multiTrialAlgorithm").Error("must be REINFORCEMENT_LEARNING or GRID_SEARCH.");
  // Google's client sends 5 for the other two counts, however few the trials.
  CheckCount(trials.max_trial_count(), kMaxTrials, search.Field("maxTrialCount"));
  CheckCount(trials.max_parallel_trial_count(), kMaxParallelTrials,
             search.Field("maxParallelTrialCount"));
  if (trials.max_failed_trial_count() < 0)
    search.Field("maxFailedTrialCount").Error("is negative. Give 0 or more, or leave it out.");
  CheckFolder(trials.search_trial_job_spec(), search.Field("searchTrialJobSpec"));
  CheckLimits(algorithm, Site(&diagnostics, std::string(kLimitsVariable)));
  if (algorithm.has_train_trial_spec()) CheckSecondStage(algorithm, site.Field("trainTrialSpec"));
  return diagnostics;
}

}  // namespace shunter::spec
