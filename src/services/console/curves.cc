#include <cmath>
#include <set>

#include "api/spec/experiment_shape.h"
#include "base/crypto.h"
#include "services/console/pages.h"
#include "services/console/shown_job.h"
#include "services/storage/bucket_access.h"
#include "services/tracking/metadata/graph.h"
#include "services/tracking/tensorboard/points.h"

namespace shunter::console {
namespace {

using events::Curve;

constexpr int64_t kChartsInPage = 12;
constexpr size_t kMaxLinesInChart = 24;
constexpr size_t kBandsInPage = 60'000;
constexpr size_t kMaxBands = 1000;

struct Line {
  std::string run;
  // Passes the points to its argument.
  std::function<Status(const std::function<void(const Curve&)>&)> read;
};

// The curves that a page could show. None is read until it is drawn.
struct Catalogue {
  const rpc::Caller* viewer = nullptr;
  std::map<std::string, std::vector<Line>> by_tag;
  std::string version;
  std::set<std::string> notices;
  bool loading = false;
};

std::string RunName(const std::string& prefix, std::string_view run) {
  // The folder that AIP_TENSORBOARD_LOG_DIR names says nothing.
  Strings parts = Split(run, '/');
  if (const auto logs = std::ranges::find(parts, "logs"); logs != parts.end()) parts.erase(logs);
  parts.insert(parts.begin(), prefix);
  std::erase(parts, "");
  return parts.empty() ? "." : Join(parts, "/");
}

void AddFolder(const std::shared_ptr<FolderCurves>& curves, const std::string& prefix,
               Catalogue& catalogue) {
  const MutexLock lock(curves->mutex);
  curves->Refresh();
  catalogue.version += Format(" {}", curves->version);
  catalogue.loading = catalogue.loading || curves->has_more;
  catalogue.notices.insert(curves->reader.Troubles().begin(), curves->reader.Troubles().end());
  if (curves->was_thinned) catalogue.notices.insert("The longest curves are thinned out.");
  for (const auto& [run, tags] : curves->runs) {
    for (const auto& [tag, curve] : tags) {
      catalogue.by_tag[tag].push_back(
          {.run = RunName(prefix, run), .read = [curves, run, tag](const auto& take) {
             const MutexLock reading(curves->mutex);
             take(curves->runs[run][tag]);
             return OkStatus();
           }});
    }
  }
}

void AddJob(const Parts& parts, CurveCache& cache, const ShownJob& job, const std::string& prefix,
            Catalogue& catalogue) {
  const Strings folders = spec::OutputFoldersOf(job.job_spec());
  for (const std::string& uri : folders) {
    const Status allowed = storage::AuthorizeUse(*parts.buckets, *catalogue.viewer,
                                                 storage::BucketOfUri(uri), storage::Use::kRead);
    if (!allowed.ok()) {
      catalogue.notices.insert(MessageOf(allowed));
      continue;
    }
    const std::string folder = parts.paths->FolderOfUri(uri);
    // A job could link to the event files in a private bucket.
    const std::string fence =
        catalogue.viewer->IsAdministrator() ? "" : parts.paths->BucketFolderOf(uri);
    AddFolder(cache.Get(folder, fence),
              uri == folders[0] ? prefix : RunName(prefix, BaseName(folder)), catalogue);
  }
}

Status ReadStored(store::Store& store, const tensorboard::Series& series,
                  const std::function<void(const Curve&)>& take) {
  return store.Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const auto places, tensorboard::ReadPlaces(snapshot, series));
    Curve curve;
    curve.reserve(places.size());
    for (const auto& place : places) curve.push_back({.step = place.step, .value = place.scalar});
    take(curve);
    return OkStatus();
  });
}

// What it logged through the SDK, and the event files of its jobs.
Status AddRun(const Parts& parts, CurveCache& cache, const std::string& name,
              Catalogue& catalogue) {
  const auto run = metadata::Contexts().Get<vertex::Context>(*parts.store, name);
  if (!run.ok()) return absl::IsNotFound(run.status()) ? OkStatus() : run.status();
  std::vector<tensorboard::Series> all;
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    const auto link = snapshot.Get<vertex::Artifact>(spec::BoardRunArtifactOf(run->name()));
    if (!link.ok()) return OkStatus();
    const StatusOr<std::string> board_run = tensorboard::Runs().Canonical(
        spec::EntryOf(link->metadata(), spec::kBoardRunKey).string_value());
    if (!board_run.ok()) return OkStatus();
    ASSIGN_OR_RETURN(all, snapshot.All<tensorboard::Series>(tensorboard::SeriesIn(*board_run)));
    return OkStatus();
  }));
  for (const tensorboard::Series& series : all) {
    if (series.value_type() != tensorboard::Series::SCALAR) continue;
    catalogue.version += series.etag();
    catalogue.by_tag[series.display_name()].push_back(
        {.run = run->display_name(), .read = [store = parts.store, series](const auto& take) {
           return ReadStored(*store, series, take);
         }});
  }
  for (const std::string& job_name : spec::JobsOf(*run)) {
    if (const StatusOr<ShownJob> job = FindJob(parts, job_name); job.ok())
      AddJob(parts, cache, *job, run->display_name(), catalogue);
  }
  return OkStatus();
}

StatusOr<Catalogue> CatalogueFor(const Parts& parts, const rpc::Caller& caller, CurveCache& cache,
                                 const StringMap& query) {
  Catalogue catalogue{.viewer = &caller};
  if (query.contains("job")) {
    ASSIGN_OR_RETURN(const ShownJob job, FindJob(parts, Lookup(query, "job")));
    AddJob(parts, cache, job, "", catalogue);
    return catalogue;
  }
  Strings ids = Split(Lookup(query, "runs"), ',');
  std::erase(ids, "");
  ids.resize(std::min(ids.size(), kMaxLinesInChart));
  for (const std::string& id : ids) {
    RETURN_IF_ERROR(AddRun(parts, cache, Format("{}/{}", ParentOf(Lookup(query, "experiment")), id),
                           catalogue));
  }
  return catalogue;
}

std::string NumberJson(double number) {
  return std::isfinite(number) ? Format("{:.8g}", number) : "null";
}

// Written directly, since a tree of JSON values would take longer than all the rest.
std::string Drawn(const std::string& run, const Curve& curve, const StringMap& query, size_t most) {
  const int64_t from = ParseInt(Lookup(query, "from")).value_or(INT64_MIN);
  const int64_t to = std::max(from, ParseInt(Lookup(query, "to")).value_or(INT64_MAX));
  const std::span shown(std::ranges::lower_bound(curve, from, {}, &events::Point::step),
                        std::ranges::upper_bound(curve, to, {}, &events::Point::step));
  const std::vector<events::Band> bands = events::Summarise(shown, most);
  const auto column = [&](const auto& text_of) {
    Strings cells;
    for (const events::Band& band : bands) cells.push_back(text_of(band));
    return Join(cells, ",");
  };
  std::string json =
      Format(R"({{"run":{},"count":{},"steps":[{}],"values":[{}])", DumpJson(run), curve.size(),
             column([](const auto& band) { return std::to_string(band.step); }),
             column([](const auto& band) { return NumberJson(band.mean); }));
  if (bands.size() < shown.size()) {
    json += Format(R"(,"lows":[{}],"highs":[{}])",
                   column([](const auto& band) { return NumberJson(band.low); }),
                   column([](const auto& band) { return NumberJson(band.high); }));
  }
  const auto broken =
      std::ranges::find_if(curve, [](const auto& point) { return !std::isfinite(point.value); });
  if (broken != curve.end()) json += Format(R"(,"firstNotFinite":{})", broken->step);
  return json + Format(R"(,"last":{}}})", NumberJson(curve.empty() ? NAN : curve.back().value));
}

}  // namespace

StatusOr<std::string> DrawCurves(const Parts& parts, const rpc::Caller& caller, CurveCache& cache,
                                 const StringMap& query) {
  ASSIGN_OR_RETURN(Catalogue catalogue, CatalogueFor(parts, caller, cache, query));
  const std::string version = Sha256(catalogue.version + DumpJson(catalogue.notices)).substr(0, 16);
  if (version == Lookup(query, "seen") && !catalogue.loading) return R"({"unchanged":true})";

  const std::string search = ToLower(Lookup(query, "search"));
  const bool any = !catalogue.by_tag.empty();
  std::erase_if(catalogue.by_tag,
                [&](const auto& chart) { return !Contains(ToLower(chart.first), search); });
  const int64_t total = std::ssize(catalogue.by_tag);
  const int64_t offset =
      std::clamp<int64_t>(ParseInt(Lookup(query, "offset")).value_or(0), 0, total);
  const auto first = std::next(catalogue.by_tag.begin(), offset);
  const std::ranges::subrange page(first,
                                   std::next(first, std::min(kChartsInPage, total - offset)));
  size_t line_count = 1;
  for (const auto& [tag, lines] : page) line_count += std::min(lines.size(), kMaxLinesInChart);

  Strings charts;
  for (const auto& [tag, lines] : page) {
    Strings drawn;
    for (const Line& line : std::span(lines).first(std::min(lines.size(), kMaxLinesInChart))) {
      RETURN_IF_ERROR(line.read([&](const Curve& curve) {
        drawn.push_back(
            Drawn(line.run, curve, query, std::min(kBandsInPage / line_count, kMaxBands)));
      }));
    }
    charts.push_back(Format(R"({{"tag":{},"lineCount":{},"lines":[{}]}})", DumpJson(tag),
                            lines.size(), Join(drawn, ",")));
  }
  return Format(R"({{"version":"{}","any":{},"total":{},"loading":{},"notices":{},"charts":[{}]}})",
                version, any, total, catalogue.loading, DumpJson(catalogue.notices),
                Join(charts, ","));
}

}  // namespace shunter::console
