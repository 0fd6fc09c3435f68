#include "services/tuning/summaries.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/experiment_shape.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/output_folders.h"
#include "api/spec/owners.h"
#include "api/spec/parameter_references.h"
#include "base/file.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::tuning {
namespace {

constexpr Nanos kShortestPauseInSearch = kSecond;
// Searching takes at most about a twentieth of the time.
constexpr int kPausePerSearch = 20;
// More than a job has replicas.
constexpr int kRanksInTier = 1 << 16;
// How the host name of every replica begins.
constexpr std::string_view kReplicaHost = "cmle-training-";

bool HoldsOnlySoftware(const std::string& folder) {
  const std::string name = BaseName(folder);
  return name.starts_with('.') || name == "__pycache__" || name == "site-packages" ||
         name == "node_modules";
}

// Keras and others write one tag to a folder for each part of the data, and the part to tune on
// is the one for validation.
enum class Preference : uint8_t { kValidation, kTest, kOther, kWriterUnknown };

Preference PreferenceFor(std::string_view run) {
  static const RE2 kValidation("(?i)(^|[^a-z])(e?val|valid|validation|evaluation|dev)([^a-z]|$)");
  static const RE2 kTest("(?i)(^|[^a-z])test([^a-z]|$)");
  if (RE2::PartialMatch(BaseName(run), kValidation)) return Preference::kValidation;
  return RE2::PartialMatch(BaseName(run), kTest) ? Preference::kTest : Preference::kOther;
}

// An id holds no spaces, and may begin with the run's folder, as in `validation/epoch_loss`.
bool IsNamedBy(const events::Scalar& scalar, std::string_view metric_id) {
  if (scalar.tag == metric_id) return true;
  if (scalar.tag.size() > metric_id.size()) return false;
  return Format("/{}/{}", scalar.run, ReplaceAll(scalar.tag, " ", "_"))
      .ends_with(Format("/{}", metric_id));
}

std::pair<double, int64_t> PlaceOf(const TrialReports::Report& report) {
  return {report.timestamp(), report.step()};
}

// A file may be read twice: by two paths, or after a restart of the service.
bool AddLaterOnes(const spec::MetricSpec& metric, std::vector<TrialReports::Report> read,
                  TrialReports::Series& series) {
  std::ranges::stable_sort(read, {}, PlaceOf);
  read.erase(std::ranges::unique(read, {}, PlaceOf).begin(), read.end());
  const auto first =
      series.reports().empty()
          ? read.begin()
          : std::ranges::upper_bound(read, PlaceOf(*series.reports().rbegin()), {}, PlaceOf);
  return Extend(metric, {first, read.end()}, series);
}

}  // namespace

Summaries::Summaries(const vertex::CustomJob& custom, const jobs::JobPaths& paths, bool runs_alone)
    : create_time_(resource::FromTimestamp(custom.create_time())),
      runs_alone_(runs_alone),
      follows_ml_engine_(!spec::LegacyPrimaryOf(custom.job_spec()).empty()),
      next_read_(NowNanos() + kShortestPauseInSearch) {
  const vertex::CustomJobSpec& job_spec = custom.job_spec();
  for (const jobs::Member& member : jobs::RosterOf(job_spec))
    hostnames_.push_back(jobs::HostnameOf(custom, member));
  // The output holds the kept working folders, which are brought up to date every few seconds.
  const std::string& output = spec::OutputOf(job_spec);
  const std::string own = paths.FolderOfUri(output.empty() ? spec::KeptFolderOf(custom) : output);
  folders_.push_back({.reader = events::ScalarReader(own)});

  const StringMap variables = {{"CLOUD_ML_TRIAL_ID", spec::TrialIdOf(custom)},
                               {"CLOUD_ML_JOB_ID", BaseName(custom.name())}};
  Strings others;
  for (const std::string& uri : spec::OutputFoldersOf(job_spec))
    others.push_back(paths.FolderOfUri(jobs::ExpandReferences(uri, variables)));
  // A member's trial does not see the folder that has this path here.
  if (spec::OwnerOf(custom).empty()) {
    others.push_back(jobs::ExpandReferences(
        spec::VariableOf(job_spec.worker_pool_specs(0), spec::kWorkingFolderVariable), variables));
  }
  for (const std::string& folder : others) {
    if (folder.starts_with('/') && folder != own)
      folders_.push_back({.reader = events::ScalarReader(folder), .is_shared = true});
  }
  if (spec::OwnerOf(custom).empty()) return;
  fences_.push_back(paths.BucketFolderOf(spec::KeptFolderOf(custom)));
  for (const std::string& uri : spec::OutputFoldersOf(job_spec))
    fences_.push_back(paths.BucketFolderOf(uri));
}

std::optional<int> Summaries::WriterOf(std::string_view file) const {
  const std::string name = BaseName(file) + ".";
  const auto host = std::ranges::find_if(
      hostnames_, [&](const std::string& hostname) { return Contains(name, hostname + "."); });
  return host == hostnames_.end() ? std::nullopt : std::optional<int>(host - hostnames_.begin());
}

bool Summaries::IsWorthReading(const std::string& path, bool is_folder, bool is_shared) {
  if (is_folder && HoldsOnlySoftware(path)) return false;
  const auto holds_it = [&](const std::string& fence) { return events::StaysWithin(fence, path); };
  if (!fences_.empty() && std::ranges::none_of(fences_, holds_it)) return false;
  if (!is_folder && WriterOf(path)) return true;
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return false;
  // A second allows for coarse clocks.
  const bool is_old = (facts.st_mtime + 2) * kSecond < create_time_;
  // A folder with two links has no folder in it. Such a one may hold a data set's many files.
  if (is_folder) return !is_old || facts.st_nlink != 2;
  if (is_old || Contains(BaseName(path), kReplicaHost)) return false;
  if (!is_shared || runs_alone_) return true;
  trouble_ = Format(
      "{} was not read, since any of the parallel trials may have written it. Write event files "
      "to $AIP_TENSORBOARD_LOG_DIR, or run one trial at a time.",
      Quoted(path));
  return false;
}

int Summaries::RankOf(const events::Scalar& scalar, bool is_shared) const {
  // ML Engine took the values of all files alike.
  if (follows_ml_engine_) return INT32_MAX;
  const std::optional<int> writer = WriterOf(scalar.file);
  // A file of unknown origin in a shared folder counts only if the trial wrote none that is known.
  const int tier = static_cast<int>(PreferenceFor(scalar.run)) +
                   (is_shared && !writer ? static_cast<int>(Preference::kWriterUnknown) : 0);
  return kFirstEventRank + (tier * kRanksInTier) + writer.value_or(kRanksInTier - 1);
}

bool Summaries::Read(const vertex::StudySpec& spec,
                     const std::vector<const spec::MetricSpec*>& metrics, Nanos start_time,
                     TrialReports& reports) {
  const Nanos now = NowNanos();
  bool changed = false;
  // By the metric's place in `metrics`, and then by rank.
  std::map<std::pair<size_t, int>, std::vector<TrialReports::Report>> found;
  const auto take = [&](const events::Scalar& scalar, bool is_shared) {
    if (!(scalar.wall_time * kSecond > static_cast<double>(create_time_))) return;
    const auto metric = std::ranges::find_if(
        metrics, [&](const spec::MetricSpec* one) { return IsNamedBy(scalar, one->metric_id()); });
    if (metric != metrics.end()) {
      auto& report = found[{metric - metrics.begin(), RankOf(scalar, is_shared)}].emplace_back();
      report.set_timestamp(scalar.wall_time);
      report.set_step(std::max<int64_t>(scalar.step, 0));
      report.set_value(scalar.value);
      report.set_elapsed_nanos(ElapsedAt(scalar.wall_time, start_time, now));
    } else if (std::ranges::count(spec.metrics(), scalar.tag, &spec::MetricSpec::metric_id) == 0) {
      changed = NoteOtherTag(ToUtf8(scalar.tag), reports) || changed;
    }
  };
  for (Folder& folder : folders_) {
    const bool searched_all =
        folder.reader.ReadNew([&](const events::Scalar& scalar) { take(scalar, folder.is_shared); },
                              [&](const std::string& path, bool is_folder) {
                                return IsWorthReading(path, is_folder, folder.is_shared);
                              });
    if (searched_all) continue;
    trouble_ = Format(
        "Only the first {} names in its folders were searched for event files. Write those to "
        "$AIP_TENSORBOARD_LOG_DIR.",
        events::kMaxNamesSearched);
  }
  for (auto& [key, read] : found) {
    const spec::MetricSpec& metric = *metrics[key.first];
    if (TrialReports::Series* series = SeriesFor(metric.metric_id(), key.second, reports))
      changed = AddLaterOnes(metric, std::move(read), *series) || changed;
  }
  next_read_ = NowNanos() + std::max(kShortestPauseInSearch, kPausePerSearch * (NowNanos() - now));
  return changed;
}

}  // namespace shunter::tuning
