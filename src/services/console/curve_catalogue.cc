#include "services/console/curve_catalogue.h"

#include "api/spec/any_job.h"
#include "api/spec/experiment_shape.h"
#include "services/console/run_series.h"
#include "services/console/shown_job.h"
#include "services/console/trial_order.h"
#include "services/storage/bucket_access.h"
#include "services/tracking/metadata/graph.h"
#include "services/tracking/tensorboard/points.h"

namespace shunter::console {
namespace {

std::string RunName(const std::string& prefix, std::string_view run) {
  // The folder that AIP_TENSORBOARD_LOG_DIR names says nothing.
  Strings parts = Split(run, '/');
  if (const auto logs = std::ranges::find(parts, "logs"); logs != parts.end()) parts.erase(logs);
  parts.insert(parts.begin(), prefix);
  std::erase(parts, "");
  return parts.empty() ? "." : Join(parts, "/");
}

// A trial's output folder is named by its id.
std::string TrialOfRun(const std::string& run) {
  const Strings parts = Split(run, '/');
  const auto id = std::ranges::find_if(parts, IsDigits);
  return id == parts.end() ? run : *id;
}

Status ReadStored(store::Store& store, const tensorboard::Series& series,
                  const std::function<void(const events::Curve&)>& take) {
  return store.Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const auto places, tensorboard::ReadPlaces(snapshot, series));
    events::Curve curve;
    curve.reserve(places.size());
    for (const auto& place : places) curve.push_back({.step = place.step, .value = place.scalar});
    take(curve);
    return OkStatus();
  });
}

struct Cataloguer {
  // With no `group`, each run is one of its own.
  void AddFolder(const std::shared_ptr<FolderCurves>& curves, const std::string& prefix,
                 const std::string& group) {
    const MutexLock lock(curves->mutex);
    curves->Refresh();
    catalogue.loading = catalogue.loading || curves->has_more;
    catalogue.notices.insert(curves->reader.Troubles().begin(), curves->reader.Troubles().end());
    if (curves->was_thinned) catalogue.notices.insert("The longest curves are thinned out.");
    for (const auto& [run, tags] : curves->runs) {
      const std::string name = ToUtf8(RunName(prefix, run));
      for (const auto& [tag, curve] : tags) {
        catalogue.by_tag[tag].push_back({.run = name,
                                         .group = group.empty() ? name : group,
                                         .read = [curves, run, tag](const auto& take) {
                                           const MutexLock reading(curves->mutex);
                                           take(curves->runs[run][tag]);
                                           return OkStatus();
                                         }});
      }
    }
  }

  void AddJob(const ShownJob& job, const std::string& prefix, const std::string& group) {
    const Strings folders = spec::OutputFoldersOf(job.job_spec());
    for (const std::string& uri : folders) {
      const Status allowed = storage::AuthorizeUse(*parts->buckets, *viewer,
                                                   storage::BucketOfUri(uri), storage::Use::kRead);
      if (!allowed.ok()) {
        catalogue.notices.insert(MessageOf(allowed));
        continue;
      }
      const std::string folder = parts->paths->FolderOfUri(uri);
      // A job could link to the event files in a private bucket.
      const std::string fence = viewer->IsAdministrator() ? "" : parts->paths->BucketFolderOf(uri);
      AddFolder(cache->Get(folder, fence),
                uri == folders[0] ? prefix : RunName(prefix, BaseName(folder)), group);
    }
  }

  // What it logged through the SDK, and the event files of its jobs.
  Status AddRun(const std::string& name) {
    const auto run = metadata::Contexts().Get<vertex::Context>(*parts->store, name);
    if (!run.ok()) return absl::IsNotFound(run.status()) ? OkStatus() : run.status();
    ASSIGN_OR_RETURN(const auto all, parts->store->ReadFor([&](const store::Snapshot& snapshot) {
      return ScalarSeriesOf(snapshot, run->name());
    }));
    for (const tensorboard::Series& series : all) {
      catalogue.by_tag[series.display_name()].push_back(
          {.run = run->display_name(),
           .group = BaseName(name),
           .read = [store = parts->store, series](const auto& take) {
             return ReadStored(*store, series, take);
           }});
    }
    for (const std::string& job_name : spec::JobsOf(*run)) {
      if (const StatusOr<ShownJob> job = FindJob(*parts, job_name); job.ok())
        AddJob(*job, run->display_name(), BaseName(name));
    }
    return OkStatus();
  }

  const Parts* parts = nullptr;
  const rpc::Caller* viewer = nullptr;
  CurveCache* cache = nullptr;
  Catalogue catalogue;
};

}  // namespace

StatusOr<Catalogue> CurvesOfJob(const Parts& parts, const rpc::Caller& viewer, CurveCache& cache,
                                const std::string& job) {
  ASSIGN_OR_RETURN(const ShownJob shown, FindJob(parts, job));
  Cataloguer cataloguer{.parts = &parts, .viewer = &viewer, .cache = &cache};
  cataloguer.AddJob(shown, "", "");
  Catalogue catalogue = std::move(cataloguer.catalogue);
  const bool has_trials = spec::HasTrials(shown.name());
  std::set<std::string> groups;
  for (auto& [tag, lines] : catalogue.by_tag) {
    for (Catalogue::Line& line : lines) {
      if (has_trials) line.group = TrialOfRun(line.run);
      groups.insert(line.group);
    }
  }
  if (has_trials && !groups.empty()) {
    ASSIGN_OR_RETURN(catalogue.groups, TrialsByInterest(parts, shown.name()));
    std::erase_if(catalogue.groups, [&](const std::string& id) { return groups.erase(id) == 0; });
  }
  catalogue.groups.insert(catalogue.groups.end(), groups.begin(), groups.end());
  return catalogue;
}

StatusOr<Catalogue> CurvesOfRuns(const Parts& parts, const rpc::Caller& viewer, CurveCache& cache,
                                 const std::string& experiment, const Strings& run_ids) {
  Cataloguer cataloguer{
      .parts = &parts, .viewer = &viewer, .cache = &cache, .catalogue = {.groups = run_ids}};
  for (const std::string& id : run_ids)
    RETURN_IF_ERROR(cataloguer.AddRun(Format("{}/{}", ParentOf(experiment), id)));
  return std::move(cataloguer.catalogue);
}

}  // namespace shunter::console
