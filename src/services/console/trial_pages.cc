#include <cmath>
#include <set>

#include "api/spec/any_job.h"
#include "api/spec/dna_spec.h"
#include "api/spec/nas_shape.h"
#include "api/spec/predictions.h"
#include "api/spec/study_shape.h"
#include "services/console/importance.h"
#include "services/console/pages.h"
#include "services/console/shown_job.h"
#include "services/console/values.h"
#include "services/studies/study_state.h"
#include "services/tuning/records.h"
#include "services/tuning/trial_job.h"

namespace shunter::console {
namespace {

constexpr size_t kFewestForImportance = 8;

// One that is under way shows its latest measurement. No row has a predicted value.
Json TrialRow(const vertex::Trial& trial, const vertex::StudySpec& study, bool is_architecture) {
  const vertex::Measurement& measurement = spec::LatestMeasured(trial);
  Json row = {
      {"id", trial.id()},
      {"state", vertex::Trial::State_Name(trial.state())},
      {"parameters", Json::object()},
      {"metrics", Json::object()},
      {"overLimit", trial.has_final_measurement() && !spec::IsWithinLimits(study, measurement)},
      {"step", measurement.step_count()},
      {"started", MillisecondsOf(trial.start_time())},
      {"ended", MillisecondsOf(trial.end_time())},
      {"job", BaseName(trial.custom_job())},
      {"reason", trial.infeasible_reason()}};
  for (const auto& metric : measurement.metrics()) {
    if (std::isfinite(metric.value())) row["metrics"][metric.metric_id()] = metric.value();
  }
  for (const auto& parameter :
       is_architecture ? spec::WithLiterals(trial.parameters()) : trial.parameters())
    row["parameters"][parameter.parameter_id()] = CellOf(parameter.value());
  return row;
}

StatusOr<Json> DescribeSpace(const spec::AnyJob& job, const vertex::HyperparameterTuningJob& view) {
  const vertex::StudySpec& study = view.study_spec();
  Json page = {{"limit", view.max_trial_count()}};
  for (const char* list : {"objectives", "parameters", "trials", "best"})
    page[list] = Json::array();
  for (const spec::MetricSpec& metric : study.metrics()) {
    if (metric.has_safety_config()) continue;
    page["objectives"].push_back(
        {{"id", metric.metric_id()}, {"minimize", metric.goal() == spec::MetricSpec::MINIMIZE}});
  }
  ASSIGN_OR_RETURN(const search::Space space,
                   job.nas ? spec::ReadDnaSpec(job.nas->nas_job_spec().search_space_spec())
                           : spec::ProblemOf(study).space);
  // Conditional parameters may share an id.
  std::set<std::string> seen;
  for (const search::Parameter& parameter : space) {
    if (!seen.insert(parameter.id).second) continue;
    page["parameters"].push_back(
        {{"id", parameter.id}, {"log", parameter.scale == search::Scale::kLog}});
  }
  return page;
}

StatusOr<Json> TrialsOf(const store::Snapshot& snapshot, const std::string& name) {
  ASSIGN_OR_RETURN(spec::AnyJob job, tuning::GetBareJob(snapshot, name));
  if (job.nas) {
    ASSIGN_OR_RETURN(*job.nas->mutable_nas_job_spec()->mutable_search_space_spec(),
                     tuning::GetSpace(snapshot, name));
  }
  const vertex::HyperparameterTuningJob view = job.AsTuningJob();
  const vertex::StudySpec& study = view.study_spec();
  ASSIGN_OR_RETURN(Json page, DescribeSpace(job, view));
  ASSIGN_OR_RETURN(const auto trials, snapshot.All<vertex::Trial>(studies::TrialsOf(name)));
  ASSIGN_OR_RETURN(const StudyRun run, snapshot.Get<StudyRun>(studies::RunOf(name)));
  const std::set<std::string> stopped(run.stopped_trials().begin(), run.stopped_trials().end());
  for (const vertex::Trial& trial : trials) {
    Json& row = page["trials"].emplace_back(TrialRow(trial, study, job.nas.has_value()));
    if (stopped.contains(trial.id())) row["stoppedEarly"] = true;
  }
  for (const size_t index : spec::OptimalOf(study, trials))
    page["best"].push_back(trials[index].id());
  ASSIGN_OR_RETURN(const auto retrained,
                   snapshot.All<vertex::Trial>(studies::TrialsOf(tuning::SecondStageOf(name))));
  for (const vertex::Trial& trial : retrained) {
    Json& row = page["trials"].emplace_back(TrialRow(trial, study, job.nas.has_value()));
    row["retrains"] = trial.id();
    row["overLimit"] = false;
    row["id"] = tuning::TrialLabel(tuning::StageKind::kTrain, trial);
  }
  return page;
}

Column ColumnOf(const std::vector<const Json*>& trials, const std::string& parameter) {
  Column column{.categorical = std::ranges::any_of(trials, [&](const Json* trial) {
                  return JsonField(JsonField(*trial, "parameters"), parameter).is_string();
                })};
  std::map<Json, double> categories;
  for (const Json* trial : trials) {
    const Json& value = JsonField(JsonField(*trial, "parameters"), parameter);
    if (column.categorical) {
      column.values.push_back(categories.try_emplace(value, categories.size()).first->second);
    } else {
      column.values.push_back(value.is_number() ? value.get<double>() : NAN);
    }
  }
  return column;
}

}  // namespace

StatusOr<Json> ListTrials(const Parts& parts, const StringMap& query) {
  ASSIGN_OR_RETURN(const ShownJob job, FindJob(parts, Lookup(query, "job")));
  if (KindOf(job) != "tuning" && KindOf(job) != "nas")
    return InvalidArgument("Only tuning and NAS jobs have trials.");
  return parts.store->ReadFor(
      [&](const store::Snapshot& snapshot) { return TrialsOf(snapshot, job.name()); });
}

StatusOr<Json> WeighParameters(const Parts& parts, const StringMap& query) {
  ASSIGN_OR_RETURN(const Json page, ListTrials(parts, query));
  std::vector<const Json*> trials;
  std::vector<double> results;
  for (const Json& trial : page["trials"]) {
    const Json& result = JsonField(trial["metrics"], Lookup(query, "metric"));
    if (trial["state"] != "SUCCEEDED" || !result.is_number() || trial.contains("retrains"))
      continue;
    trials.push_back(&trial);
    results.push_back(result);
  }
  Json shares = Json::array();
  Importance importance;
  if (trials.size() >= kFewestForImportance) {
    std::vector<Column> columns;
    for (const Json& parameter : page["parameters"])
      columns.push_back(ColumnOf(trials, parameter["id"]));
    importance = ImportanceOf(std::move(columns), results);
  }
  for (const double share : importance.shares)
    shares.push_back({{"id", page["parameters"][shares.size()]["id"]}, {"share", share}});
  return Json{{"shares", shares},
              {"explained", importance.explained},
              {"fewestTrials", kFewestForImportance}};
}

}  // namespace shunter::console
