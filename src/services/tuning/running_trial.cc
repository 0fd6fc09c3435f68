#include "services/tuning/running_trial.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "api/resource/fields.h"
#include "base/file.h"
#include "base/json.h"
#include "node/supervisor/metric_history.h"
#include "services/jobs/roster.h"
#include "services/logs/job_logs.h"
#include "services/studies/results.h"
#include "services/tuning/printed_metrics.h"

namespace shunter::tuning {
namespace {

constexpr Nanos kShortestPause = 100 * kMillisecond;
constexpr Nanos kLongestPause = 2 * kSecond;
// hypertune's file is a few kilobytes. Of one that a program only appends to, this much is read
// again.
constexpr int64_t kOverlap = int64_t{1} << 20U;
constexpr int64_t kLongestReport = 4096;
constexpr int64_t kLongestRead = int64_t{64} << 20U;

// How much of a failed trial's output is searched for the cause.
constexpr size_t kLastLines = 200;
constexpr size_t kLastBytes = size_t{64} << 10U;

// As long as Google's trainers wait.
constexpr Nanos kLatencyWait = 10 * kMinute;
constexpr int kCalculatorRank = INT32_MAX - 1;

// The lines from a little before `known_size` on. It sets that to the size that the file has now.
StatusOr<std::string> ReadEnd(const std::string& path, int64_t overlap, int64_t& known_size) {
  // Whatever a trial leaves there, such as a pipe, must not hold the service up.
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_RDONLY | O_NONBLOCK));
  ASSIGN_OR_RETURN(const int64_t size, FileSize(file.Get()));
  const int64_t wanted = std::min(size, std::exchange(known_size, size)) - overlap;
  const int64_t start = std::max({wanted, size - kLongestRead, int64_t{0}});
  ASSIGN_OR_RETURN(const std::string text, ReadAt(file.Get(), start, size - start));
  return start == 0 ? text : std::string(Cut(text, "\n").second);
}

}  // namespace

std::string ReportsOf(const vertex::Trial& trial) { return trial.name() + "/reports/1"; }

RunningTrial::RunningTrial(const vertex::HyperparameterTuningJob& plan, const vertex::Trial& trial,
                           TrialReports reports, OtherMetrics others, const jobs::JobPaths& paths,
                           jobs::JobEvents& events, Watcher& watcher, const Controller::Waker& wake)
    : others_(others),
      paths_(&paths),
      folder_(paths.MetricsFolderOf(trial.custom_job())),
      patterns_(spec::MetricPatternsOf(plan.trial_job_spec())),
      runs_alone_(plan.parallel_trial_count() == 1),
      reports_(std::move(reports)) {
  reports_.set_name(ReportsOf(trial));
  const auto raise = [&wake](std::atomic<bool>& flag) {
    return [wake, &flag](const auto&... /*event*/) {
      if (!flag.exchange(true)) wake();
    };
  };
  job_watch_ = events.OnJob(trial.custom_job(), raise(job_changed_));
  files_watch_ = watcher.OnFolderChange(folder_, raise(files_changed_));
  const std::string log_folder = paths.LogFolderOf(trial.custom_job());
  if (!patterns_.empty() && MakeFolders(log_folder).ok())
    log_watch_ = watcher.OnFolderChange(log_folder, raise(files_changed_));
}

Nanos RunningTrial::NextLook() const {
  if (job_changed_) return 0;
  return last_look_ + (files_changed_ ? kShortestPause : kLongestPause);
}

void RunningTrial::BeginLook(Nanos now) {
  last_look_ = now;
  job_changed_ = false;
  files_changed_ = false;
}

bool RunningTrial::ReadMetrics(studies::StudyState& state, const vertex::CustomJob& custom,
                               Nanos start_time) {
  bool changed = ReadFiles(state.spec, custom, start_time);
  if (!patterns_.empty()) {
    changed = ReadPrintedMetrics(paths_->LogFolderOf(custom.name()), custom, patterns_, state.spec,
                                 start_time, reports_) ||
              changed;
  }
  // A NAS job's trainers report as Google's NAS client has them do.
  const bool is_nas = others_ == OtherMetrics::kKeep;
  return (is_nas ? ReadLatency(state.spec, custom, start_time)
                 : ReadSummaries(state, custom, start_time)) ||
         changed;
}

bool RunningTrial::ReadFiles(const vertex::StudySpec& spec, const vertex::CustomJob& custom,
                             Nanos start_time) {
  bool changed = false;
  unreadable_.clear();
  for (int rank = 0; const jobs::Member& member : jobs::RosterOf(custom.job_spec())) {
    const std::string path = jobs::MetricFileIn(folder_, member);
    const std::string text = ReadEnd(path, kOverlap, sizes_[path]).value_or("");
    // It is read second, so that it has every report that had left the file by then.
    const std::string history_path = supervisor::HistoryOf(path);
    const std::string history =
        ReadEnd(history_path, kLongestReport, sizes_[history_path]).value_or("");
    for (const std::string_view part : {std::string_view(history), std::string_view(text)}) {
      const MetricFile file{.rank = rank,
                            .text = part,
                            .start_time = start_time,
                            .read_time = NowNanos(),
                            .others = others_};
      changed = Absorb(file, spec, reports_) || changed;
    }
    ++rank;
    if (unreadable_.empty() && spec::HasEnded(custom.state())) unreadable_ = UnreadableLine(text);
  }
  return changed;
}

bool RunningTrial::ReadSummaries(studies::StudyState& state, const vertex::CustomJob& custom,
                                 Nanos start_time) {
  bool changed = false;
  std::vector<const spec::MetricSpec*> wanted;
  for (const spec::MetricSpec& metric : state.spec.metrics()) {
    const std::string& id = metric.metric_id();
    if (std::ranges::count(patterns_, id, &spec::MetricPattern::MetricId) > 0) continue;
    // A program may log a curve and report only its end. Trials are compared by the reports then,
    // or a running trial's early values would lose against the results of the others.
    const bool is_in_files = std::ranges::count(state.run.metrics_in_files(), id) > 0;
    const auto series = reports_.series().find(id);
    if (series != reports_.series().end() && series->second.rank() < kFirstEventRank) {
      if (!is_in_files) state.run.add_metrics_in_files(id);
    } else if (is_in_files) {
      changed = reports_.mutable_series()->erase(id) > 0 || changed;
    } else {
      wanted.push_back(&metric);
    }
  }
  if (wanted.empty()) return changed;
  if (!summaries_) summaries_.emplace(custom, *paths_, runs_alone_);
  if (!summaries_->IsDue() && !spec::HasEnded(custom.state())) return changed;
  return summaries_->Read(state.spec, wanted, start_time, reports_) || changed;
}

Findings RunningTrial::FindingsAtEnd(const vertex::CustomJob& custom) const {
  Findings findings{.reports = &reports_,
                    .unreadable_line = unreadable_,
                    .why_not_printed = WhyNotPrinted(patterns_, reports_),
                    .event_trouble = summaries_ ? summaries_->Trouble() : ""};
  if (custom.state() != vertex::JOB_STATE_FAILED && !reports_.series().empty()) return findings;
  const std::string folder = paths_->LogFolderOf(custom.name());
  const std::string summary =
      custom.has_error() ? Split(custom.error().message(), '\n').front() : jobs::Member().Name();
  // Later attempts come later in the list.
  for (const std::string& file : logs::FilesIn(folder).value_or(Strings())) {
    if (std::ranges::count(Split(summary, ' '),
                           logs::TaskOf(file, supervisor::LogStream::kStderr)) > 0)
      findings.last_lines = logs::LastOutput(JoinPath(folder, file), kLastLines, kLastBytes);
  }
  return findings;
}

std::string RunningTrial::SavedModelOf(const vertex::CustomJob& custom) const {
  const std::string& output = spec::OutputOf(custom.job_spec());
  if (others_ != OtherMetrics::kKeep || output.empty()) return "";
  return paths_->FolderOfUri(output) + "/saved_model";
}

bool RunningTrial::ReadLatency(const vertex::StudySpec& spec, const vertex::CustomJob& custom,
                               Nanos start_time) {
  const std::string folder = SavedModelOf(custom);
  if (folder.empty() || custom.state() != vertex::JOB_STATE_SUCCEEDED) return false;
  const std::string path = folder + "/model_latency.json";
  // An older one is that of an earlier job in the same folder. A second allows for coarse clocks.
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0 || facts.st_mtime + 1 < custom.create_time().seconds())
    return false;
  StatusOr<Json> measured = ParseJsonObject(ReadEnd(path, kOverlap, sizes_[path]).value_or(""));
  if (!measured.ok()) return false;
  (*measured)["global_step"] = LatestOfEach(spec, reports_).step_count();
  const std::string line = DumpJson(*measured);
  return Absorb({.rank = kCalculatorRank,
                 .text = line,
                 .start_time = start_time,
                 .read_time = NowNanos(),
                 .others = others_},
                spec, reports_);
}

bool RunningTrial::AwaitsLatency(const vertex::StudySpec& spec,
                                 const vertex::CustomJob& custom) const {
  const bool measured = std::ranges::any_of(
      reports_.series(), [](const auto& entry) { return entry.second.rank() == kCalculatorRank; });
  return custom.state() == vertex::JOB_STATE_SUCCEEDED && !measured &&
         reports_.series().contains(spec.metrics(0).metric_id()) &&
         !studies::MissingMetrics(spec, LatestOfEach(spec, reports_)).empty() &&
         NowNanos() < resource::FromTimestamp(custom.end_time()) + kLatencyWait &&
         IsFolder(SavedModelOf(custom));
}

}  // namespace shunter::tuning
