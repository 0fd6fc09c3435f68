#include <ranges>

#include "api/resource/fields.h"
#include "api/spec/experiment_shape.h"
#include "services/console/pages.h"
#include "services/console/run_series.h"
#include "services/console/shown_job.h"
#include "services/console/values.h"
#include "services/tracking/metadata/graph.h"
#include "services/tracking/tensorboard/points.h"

namespace shunter::console {
namespace {

using vertex::Context;

constexpr size_t kMaxRuns = 2000;

Json HeadOf(const Parts& parts, const Context& experiment) {
  Json head = {{"name", experiment.name()},
               {"id", BaseName(experiment.name())},
               {"description", experiment.description()},
               {"created", MillisecondsOf(experiment.create_time())}};
  AddPlace(parts, experiment.name(), head);
  return head;
}

Json RunRow(const Context& run) {
  return {
      {"id", BaseName(run.name())},
      {"name", run.display_name()},
      {"state", spec::EntryOf(run.metadata(), spec::kStateKey).string_value()},
      {"created", MillisecondsOf(run.create_time())},
      {"parameters", CellsOf(spec::EntryOf(run.metadata(), spec::kParametersKey).struct_value())},
      {"metrics", CellsOf(spec::EntryOf(run.metadata(), spec::kMetricsKey).struct_value())}};
}

// Visits the newest runs, and returns how many the experiment has.
StatusOr<size_t> ForEachRun(const store::Snapshot& snapshot, const Context& experiment,
                            const std::function<Status(const Context&)>& visit) {
  ASSIGN_OR_RETURN(const auto children,
                   metadata::LinksOf(snapshot, experiment.name(), metadata::Relation::kChild));
  for (const auto& child : children | std::views::reverse | std::views::take(kMaxRuns)) {
    ASSIGN_OR_RETURN(const auto run, snapshot.Get<Context>(child.target()));
    if (run.schema_title() == spec::kRunSchema) RETURN_IF_ERROR(visit(run));
  }
  return children.size();
}

StatusOr<Json> LastValuesOf(const store::Snapshot& snapshot, const Context& run) {
  ASSIGN_OR_RETURN(const auto all, ScalarSeriesOf(snapshot, run.name()));
  Json values = Json::object();
  for (const tensorboard::Series& series : all) {
    ASSIGN_OR_RETURN(const auto last, tensorboard::ReadLastScalar(snapshot, series));
    if (!last) continue;
    google::protobuf::Value value;
    value.set_number_value(*last);
    values[series.display_name()] = CellOf(value);
  }
  return values;
}

}  // namespace

StatusOr<Json> ListExperiments(const Parts& parts, const StringMap& /*query*/) {
  struct Runs {
    int64_t count = 0;
    int64_t running = 0;
    int64_t updated = 0;
  };
  std::vector<Context> experiments;
  std::map<std::string, Runs> runs;
  Context context;
  const auto take = [&](int64_t /*position*/) {
    if (context.schema_title() == spec::kExperimentSchema) experiments.push_back(context);
    if (context.schema_title() != spec::kRunSchema) return true;
    for (const std::string& parent : context.parent_contexts()) {
      Runs& those = runs[parent];
      ++those.count;
      if (spec::EntryOf(context.metadata(), spec::kStateKey).string_value() == "RUNNING")
        ++those.running;
      those.updated = std::max(those.updated, MillisecondsOf(context.update_time()));
    }
    return true;
  };
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    return snapshot.Scan({.collection = "projects/*/metadataStores/*/contexts", .is_pattern = true},
                         context, take);
  }));
  Json rows = Json::array();
  for (const Context& experiment : experiments) {
    const Runs& those = runs[experiment.name()];
    Json& row = rows.emplace_back(HeadOf(parts, experiment));
    row["runCount"] = those.count;
    row["running"] = those.running;
    row["updated"] = std::max(those.updated, MillisecondsOf(experiment.update_time()));
  }
  return Json{{"experiments", rows}};
}

StatusOr<Json> DescribeExperiment(const Parts& parts, const StringMap& query) {
  ASSIGN_OR_RETURN(const auto experiment,
                   metadata::Contexts().Get<Context>(*parts.store, Lookup(query, "name")));
  Json page = HeadOf(parts, experiment);
  Json& rows = page["runs"] = Json::array();
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(page["runCount"], ForEachRun(snapshot, experiment, [&](const Context& run) {
                       rows.push_back(RunRow(run));
                       return OkStatus();
                     }));
    return OkStatus();
  }));
  return page;
}

StatusOr<Json> DescribeRuns(const Parts& parts, const StringMap& query) {
  ASSIGN_OR_RETURN(const auto experiment,
                   metadata::Contexts().Get<Context>(*parts.store, Lookup(query, "name")));
  Json runs = Json::object();
  std::map<std::string, Strings> jobs_by_run;
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    const auto add = [&](const Context& run) {
      const std::string id = BaseName(run.name());
      jobs_by_run[id] = spec::JobsOf(run);
      ASSIGN_OR_RETURN(runs[id]["series"], LastValuesOf(snapshot, run));
      return OkStatus();
    };
    return ForEachRun(snapshot, experiment, add).status();
  }));
  for (const auto& [id, names] : jobs_by_run) {
    Json& jobs = runs[id]["jobs"] = Json::array();
    for (const std::string& name : names) {
      if (const StatusOr<ShownJob> job = FindJob(parts, name); job.ok())
        jobs.push_back({{"id", BaseName(job->name())}, {"displayName", job->display_name()}});
    }
  }
  return Json{{"runs", runs}};
}

}  // namespace shunter::console
