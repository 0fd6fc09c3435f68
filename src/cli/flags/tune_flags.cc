#include "cli/flags/tune_flags.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/metric_patterns.h"
#include "api/spec/range_syntax.h"

namespace shunter::cli {
namespace {

using vertex::StudySpec;

constexpr int kDefaultTrials = 20;

// What a flag sets is no longer at a line of the file, nor wrong in the way that the file had it.
void Override(spec::JobDraft& draft, const std::string& path) {
  std::erase_if(draft.provenance.lines,
                [&](const auto& entry) { return spec::IsWithin(entry.first, path); });
  draft.provenance.lines[path] = 0;
}

Status SetParameters(const Strings& flags, spec::JobDraft& draft, StudySpec& study) {
  auto& parameters = *study.mutable_parameters();
  const int in_file = parameters.size();
  for (const std::string& flag : flags) {
    StatusOr<spec::ParameterSpec> parameter = spec::ParseRange(flag);
    if (!parameter.ok())
      return InvalidArgument("--tune {}: {}", ShellQuoted(flag), MessageOf(parameter.status()));
    const auto same = std::ranges::find(parameters, parameter->parameter_id(),
                                        &spec::ParameterSpec::parameter_id);
    const auto index = static_cast<int>(same - parameters.begin());
    if (index >= in_file && same != parameters.end())
      return InvalidArgument("--tune names {} twice. Keep one.", Quoted(same->parameter_id()));
    (same == parameters.end() ? *parameters.Add() : *same) = *std::move(parameter);
    Override(draft, Format("studySpec.parameters[{}]", index));
  }
  return OkStatus();
}

void AddMetrics(const Strings& ids, spec::MetricSpec::GoalType goal, StudySpec& study) {
  for (const std::string& id : ids) {
    spec::MetricSpec& metric = *study.add_metrics();
    metric.set_metric_id(id);
    metric.set_goal(goal);
  }
}

// A flag replaces the file's pattern for the same metric.
Status SetMetricPatterns(const Strings& flags, spec::AnyJob& job) {
  if (flags.empty() || !job.tuning) return OkStatus();
  Strings ids;
  for (const spec::MetricSpec& metric : job.tuning->study_spec().metrics())
    ids.push_back(metric.metric_id());
  Strings texts = spec::MetricPatternTexts(job.common.job_spec());
  for (const std::string& flag : flags) {
    const StatusOr<spec::MetricPattern> pattern = spec::MetricPattern::Parse(flag);
    if (!pattern.ok())
      return InvalidArgument("--metric {}: {}", ShellQuoted(flag), MessageOf(pattern.status()));
    const std::string& id = pattern->MetricId();
    if (std::ranges::count(ids, id) == 0) {
      return InvalidArgument("--metric names {}, which --maximize and --minimize do not.{}",
                             Quoted(id), resource::DidYouMean(id, ids));
    }
    const auto is_same = [&](const std::string& text) { return Cut(text, "=").first == id; };
    if (std::ranges::count_if(flags, is_same) > 1)
      return InvalidArgument("--metric names {} twice. Join the two patterns with |.", Quoted(id));
    std::erase_if(texts, is_same);
    texts.push_back(flag);
  }
  for (vertex::CustomJobSpec* job_spec : job.Specs()) {
    if (!job_spec->worker_pool_specs().empty() && spec::HasTask(job_spec->worker_pool_specs(0))) {
      spec::SetVariable(*job_spec->mutable_worker_pool_specs(0), spec::kMetricPatternsVariable,
                        Join(texts, "\n"));
    }
  }
  return OkStatus();
}

Status SetAlgorithm(const std::string& name, StudySpec& study) {
  const std::map<std::string, StudySpec::Algorithm> known = {
      {"", study.algorithm()},
      {"bayesian", StudySpec::ALGORITHM_UNSPECIFIED},
      {"grid", StudySpec::GRID_SEARCH},
      {"random", StudySpec::RANDOM_SEARCH}};
  if (!known.contains(name))
    return InvalidArgument("--algorithm must be bayesian, grid or random, not {}.", Quoted(name));
  study.set_algorithm(known.at(name));
  return OkStatus();
}

Status SetEarlyStopping(const std::string& name, StudySpec& study) {
  if (name == "none") {
    study.clear_automated_stopping_spec();
  } else if (name == "median") {
    study.mutable_median_automated_stopping_spec();
  } else if (name == "decay") {
    study.mutable_decay_curve_stopping_spec();
  } else if (name == "convex") {
    study.mutable_convex_automated_stopping_spec();
  } else if (!name.empty()) {
    return InvalidArgument("--early-stopping must be median, decay, convex or none, not {}.",
                           Quoted(name));
  }
  return OkStatus();
}

// A grid is run whole, if that is within reason.
int DefaultTrials(const vertex::HyperparameterTuningJob& job) {
  constexpr int kLargestGrid = 1000;
  const int64_t count =
      job.study_spec().algorithm() == StudySpec::GRID_SEARCH
          ? search::CountPoints(spec::ProblemOf(job.study_spec()).space, kLargestGrid)
          : kDefaultTrials;
  return std::max(static_cast<int>(count), job.parallel_trial_count());
}

}  // namespace

void TuneFlags::DeclareOn(const Command& command) {
  command.Add("--tune", parameters,
              "A parameter to tune: lr=log(1e-5,1e-1), or linear, reverselog, int, logint, choice. "
              "A trial gets --NAME=VALUE, or its value in place of '$(NAME)'",
              "NAME=RANGE");
  command.Add("--maximize", maximized, "A metric that the trials report, to make large", "METRIC");
  command.Add("--minimize", minimized, "The same, to make small", "METRIC");
  command.Add("--metric", metric_patterns,
              R"(Read a metric from what the trials print, as in 'acc=val_acc: (\S+)')",
              "NAME=REGEX");
  command.Add("--trials", trials, 1, "How many trials to run");
  command.Add("--parallel", parallel, 1, "How many to run at once");
  command.Add("--max-failed", max_failed, 0, "Fail the job once so many trials have failed");
  command.Add("--algorithm", algorithm, "How trials are chosen", "bayesian|grid|random");
  command.Add("--early-stopping", early_stopping, "How losing trials are stopped",
              "median|decay|convex|none");
  command.Add("--seed", seed, "Makes the search repeatable", "N");
}

Status TuneFlags::ApplyTo(spec::JobDraft& draft) const {
  const bool has_metrics = !maximized.empty() || !minimized.empty();
  const std::string words = algorithm + early_stopping + seed + Join(metric_patterns, " ");
  if (!IsUtf8(
          Join({Join(parameters, " "), Join(maximized, " "), Join(minimized, " "), words}, " ")))
    return InvalidArgument("A flag's value is not UTF-8, which the API requires.");
  if (draft.job.nas && (!parameters.empty() || !early_stopping.empty() || algorithm == "random" ||
                        maximized.size() + minimized.size() > 1)) {
    return InvalidArgument(
        "A NAS job has its own space and one reward, and has no random search or early stopping.");
  }
  const bool from_flags = !draft.job.tuning;
  if (from_flags && parameters.empty()) {
    if (!has_metrics && !trials && !parallel && !max_failed && words.empty()) return OkStatus();
    return InvalidArgument(
        "There is nothing to tune. Add a flag such as --tune 'lr=log(1e-5,1e-1)'.");
  }
  if (from_flags && !has_metrics)
    return InvalidArgument("--tune needs a metric. Add --maximize NAME or --minimize NAME.");

  vertex::HyperparameterTuningJob& job =
      draft.job.tuning ? *draft.job.tuning : draft.job.tuning.emplace();
  StudySpec& study = *job.mutable_study_spec();
  if (from_flags) Override(draft, "studySpec");
  RETURN_IF_ERROR(SetParameters(parameters, draft, study));
  if (has_metrics) {
    study.clear_metrics();
    AddMetrics(maximized, spec::MetricSpec::MAXIMIZE, study);
    AddMetrics(minimized, spec::MetricSpec::MINIMIZE, study);
    Override(draft, "studySpec.metrics");
  }
  RETURN_IF_ERROR(SetMetricPatterns(metric_patterns, draft.job));
  RETURN_IF_ERROR(SetAlgorithm(algorithm, study));
  RETURN_IF_ERROR(SetEarlyStopping(early_stopping, study));
  if (parallel) {
    job.set_parallel_trial_count(static_cast<int>(*parallel));
    Override(draft, "parallelTrialCount");
  }
  if (trials || from_flags) {
    job.set_max_trial_count(trials ? static_cast<int>(*trials) : DefaultTrials(job));
    Override(draft, "maxTrialCount");
  }
  if (max_failed) {
    job.set_max_failed_trial_count(static_cast<int>(*max_failed));
    Override(draft, "maxFailedTrialCount");
  }
  if (!seed.empty() && !ParseInt(seed))
    return InvalidArgument("--seed must be a whole number, such as a job's id, not {}.",
                           Quoted(seed));
  if (!seed.empty()) (*draft.job.common.mutable_labels())[std::string(spec::kSeedLabel)] = seed;
  return OkStatus();
}

}  // namespace shunter::cli
