#include "api/spec/check_study.h"

#include <cmath>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/check_job.h"
#include "api/spec/check_space.h"

namespace shunter::spec {
namespace {

using vertex::StudySpec;

constexpr int kMaxMetrics = 16;

void CheckMetrics(const StudySpec& spec, const Site& site) {
  if (spec.metrics().empty())
    return site.Error("is missing. Name the metric to maximise or minimise.");
  if (spec.metrics_size() > kMaxMetrics)
    return site.Error("has {} metrics; the limit is {}.", spec.metrics_size(), kMaxMetrics);
  if (MetricsOf(spec).front()->has_safety_config())
    site.Error("has only safety metrics. Add an objective: a metric with no safetyConfig.");
  std::set<std::string_view> seen;
  for (int i = 0; i < spec.metrics_size(); ++i) {
    const MetricSpec& metric = spec.metrics(i);
    const Site id = site.Item(i).Field("metricId");
    CheckId(metric.metric_id(), id);
    if (!seen.insert(metric.metric_id()).second)
      id.Error("repeats {}. Give each metric once.", Quoted(metric.metric_id()));
    if (metric.goal() == MetricSpec::GOAL_TYPE_UNSPECIFIED)
      site.Item(i).Field("goal").Warn(
          "is not given, so {} is maximised. Write MAXIMIZE or MINIMIZE.",
          Quoted(metric.metric_id()));
    if (!MetricSpec::GoalType_IsValid(metric.goal()))
      site.Item(i).Field("goal").Error("must be MAXIMIZE or MINIMIZE.");
    const Site safety = site.Item(i).Field("safetyConfig");
    if (!std::isfinite(metric.safety_config().safety_threshold()))
      safety.Field("safetyThreshold").Error("must be a finite number.");
    if (const double share = metric.safety_config().desired_min_safe_trials_fraction();
        std::isnan(share) || share < 0 || share > 1)
      safety.Field("desiredMinSafeTrialsFraction").Error("is {}; it must be from 0 to 1.", share);
  }
}

void CheckNotNegative(int64_t value, const Site& site) {
  if (value < 0) site.Error("is negative. Give 0 or more, or leave it out.");
}

void CheckConvexStopping(const StudySpec& spec, const search::Space& space, const Site& site) {
  const auto& convex = spec.convex_automated_stopping_spec();
  CheckNotNegative(convex.max_step_count(), site.Field("maxStepCount"));
  CheckNotNegative(convex.min_step_count(), site.Field("minStepCount"));
  CheckNotNegative(convex.min_measurement_count(), site.Field("minMeasurementCount"));
  if (convex.max_step_count() > 0 && convex.min_step_count() >= convex.max_step_count())
    site.Field("minStepCount").Error("must be below maxStepCount, or no trial could be stopped.");
  Strings ids;
  for (const search::Parameter& parameter : space) ids.push_back(parameter.id);
  const std::string& rate = convex.learning_rate_parameter_name();
  if (!rate.empty() && !ids.empty() && std::ranges::count(ids, rate) == 0) {
    site.Field("learningRateParameterName")
        .Error("is {}, which is not a parameter of the study.{}", Quoted(rate),
               resource::DidYouMean(rate, ids));
  }
}

void CheckStoppingConfig(const StudySpec& spec, size_t objective_count, const Site& site) {
  const auto& config = spec.study_stopping_config();
  CheckNotNegative(config.min_num_trials().value(), site.Field("minNumTrials"));
  const auto check_positive = [&](bool given, int64_t value, std::string_view name) {
    if (given && value <= 0) site.Field(name).Error("must be above 0. Leave it out for no limit.");
  };
  check_positive(config.has_max_num_trials(), config.max_num_trials().value(), "maxNumTrials");
  check_positive(config.has_max_num_trials_no_progress(),
                 config.max_num_trials_no_progress().value(), "maxNumTrialsNoProgress");
  check_positive(config.has_max_duration_no_progress(),
                 resource::FromDuration(config.max_duration_no_progress()),
                 "maxDurationNoProgress");
  check_positive(config.maximum_runtime_constraint().has_max_duration(),
                 resource::FromDuration(config.maximum_runtime_constraint().max_duration()),
                 "maximumRuntimeConstraint");
  if (objective_count > 1 &&
      (config.has_max_num_trials_no_progress() || config.has_max_duration_no_progress()))
    site.Warn("has a limit on lack of progress, which is ignored with several objectives.");
}

// Returns the problem, which has no parameters if the space is wrong.
search::Problem CheckStudySpec(const StudySpec& spec, Diagnostics& diagnostics) {
  const Site site(&diagnostics, "studySpec");
  CheckSpace(spec, site.Field("parameters"));
  search::Problem problem = HasErrors(diagnostics) ? search::Problem() : ProblemOf(spec);
  CheckMetrics(spec, site.Field("metrics"));
  if (!StudySpec::Algorithm_IsValid(spec.algorithm()))
    site.Field("algorithm").Error("must be GRID_SEARCH or RANDOM_SEARCH, or be left out.");
  CheckConvexStopping(spec, problem.space, site.Field("convexAutomatedStoppingSpec"));
  CheckStoppingConfig(spec, problem.objective_count, site.Field("studyStoppingConfig"));
  return problem;
}

void CheckCounts(const vertex::HyperparameterTuningJob& job, const Site& top) {
  const int total = job.max_trial_count();
  const int parallel = job.parallel_trial_count();
  CheckCount(total, kMaxTrials, top.Field("maxTrialCount"));
  if (CheckCount(parallel, kMaxParallelTrials, top.Field("parallelTrialCount")) &&
      parallel > total && total > 0) {
    top.Field("parallelTrialCount")
        .Error("is {}, more than the maxTrialCount of {}. Lower it, or allow more trials.",
               parallel, total);
  }
  if (const int failed = job.max_failed_trial_count();
      failed < 0 || (failed > total && total > 0)) {
    top.Field("maxFailedTrialCount")
        .Error("is {}; it must be from 0 to the maxTrialCount of {}.", failed, total);
  }
}

}  // namespace

bool CheckCount(int count, int most, const Site& site) {
  if (count >= 1 && count <= most) return true;
  site.Error("is {}; it must be from 1 to {}.", count, most);
  return false;
}

void CheckReportable(const std::string& metric_id, const Site& site) {
  if (!IsReportField(metric_id)) return;
  site.Error("is {}, which the metric file uses for itself. Choose another name.",
             Quoted(metric_id));
}

void CheckCoverage(const search::Problem& problem, int total, const Site& site) {
  const int64_t points = search::CountPoints(problem.space, total + 1);
  const bool grid = problem.algorithm == search::Algorithm::kGrid;
  if (points < total && (grid || problem.noise != search::Noise::kHigh)) {
    site.Note("is {}, but the space has only {}, so the job ends after those.", total,
              Counted(points, "point"));
  } else if (points > total && grid) {
    site.Warn(
        "is {}, so the grid is cut short, and the first parameters get only their first "
        "values. Allow more trials, or use random search.",
        total);
  }
}

Diagnostics CheckStudy(const vertex::Study& study) {
  Diagnostics diagnostics;
  CheckStudySpec(study.study_spec(), diagnostics);
  CheckDisplayName(study.display_name(), Site(&diagnostics, "displayName"));
  return diagnostics;
}

Diagnostics CheckTuning(const vertex::HyperparameterTuningJob& job) {
  Diagnostics diagnostics;
  const Site top(&diagnostics, "");
  const Site study = top.Field("studySpec");
  const search::Problem problem = CheckStudySpec(job.study_spec(), diagnostics);
  CheckCounts(job, top);
  if (!HasErrors(diagnostics))
    CheckCoverage(problem, job.max_trial_count(), top.Field("maxTrialCount"));
  for (int i = 0; i < job.study_spec().metrics_size(); ++i) {
    CheckReportable(job.study_spec().metrics(i).metric_id(),
                    study.Field("metrics").Item(i).Field("metricId"));
  }
  for (const search::Parameter& parameter : problem.space) {
    if (!parameter.id.starts_with('-') && !Contains(parameter.id, "=")) continue;
    study.Field("parameters")
        .Warn("has the id {}, so its flag would be {}. Give the bare name.", Quoted(parameter.id),
              Quoted(Format("--{}=VALUE", parameter.id)));
  }
  if (problem.noise != search::Noise::kUnknown ||
      std::ranges::any_of(problem.space, [](const auto& p) { return p.default_value.has_value(); }))
    study.Note("has a defaultValue or observationNoise. Vertex's tuning jobs ignore both.");
  return diagnostics;
}

bool IsReportField(std::string_view key) {
  return key == "timestamp" || key == "trial" || key == "global_step" || key == "checkpoint_path";
}

}  // namespace shunter::spec
