#include "tuning/running_trial.h"

#include <fcntl.h>

#include "jobs/roster.h"
#include "resource/fields.h"
#include "spec/ml_engine_rules.h"
#include "tuning/reports.h"

namespace shunter::tuning {
namespace {

constexpr Nanos kShortestPause = 100 * kMillisecond;
constexpr Nanos kLongestPause = 2 * kSecond;
// hypertune's file is a few kilobytes. Of one that a program only appends to, the end is read.
constexpr int64_t kLongestRead = int64_t{1} << 20U;

StatusOr<std::string> ReadEnd(const std::string& path) {
  // Whatever a trial leaves there, such as a pipe, must not hold the service up.
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_RDONLY | O_NONBLOCK));
  ASSIGN_OR_RETURN(const int64_t size, FileSize(file.Get()));
  const int64_t start = std::max<int64_t>(size - kLongestRead, 0);
  ASSIGN_OR_RETURN(const std::string text, ReadAt(file.Get(), start, size - start));
  return start == 0 ? text : std::string(Cut(text, "\n").second);
}

}  // namespace

std::string ReportsOf(const vertex::Trial& trial) { return trial.name() + "/reports/1"; }

RunningTrial::RunningTrial(const vertex::Trial& trial, TrialReports reports,
                           const jobs::GangPlanner& planner, Watcher& watcher, Event& wake)
    : planner_(&planner),
      folder_(planner.MetricsFolderOf(trial.custom_job())),
      reports_(std::move(reports)) {
  reports_.set_name(ReportsOf(trial));
  const auto raise = [&wake](std::atomic<bool>& flag) {
    return [&wake, &flag] {
      if (!flag.exchange(true)) wake.Notify();
    };
  };
  job_watch_ = watcher.OnTouch(planner.LogFolderOf(trial.custom_job()), raise(job_changed_));
  files_watch_ = watcher.OnFolderChange(folder_, raise(files_changed_));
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

bool RunningTrial::ReadFiles(const vertex::StudySpec& spec, const vertex::CustomJob& custom,
                             Nanos start_time) {
  bool changed = false;
  unreadable_.clear();
  for (int rank = 0; const jobs::Member& member : jobs::RosterOf(custom.job_spec())) {
    const std::string text = ReadEnd(jobs::MetricFileIn(folder_, member)).value_or("");
    const MetricFile file{
        .rank = rank++, .text = text, .start_time = start_time, .read_time = NowNanos()};
    changed = Absorb(file, spec, reports_) || changed;
    if (unreadable_.empty() && spec::HasEnded(custom.state())) unreadable_ = UnreadableLine(text);
  }
  const std::string job_dir = spec::JobDirOf(custom.job_spec().worker_pool_specs(0));
  if (!summaries_ && !job_dir.empty()) {
    summaries_.emplace(planner_->FolderOfUri(job_dir), reports_,
                       resource::FromTimestamp(custom.create_time()));
  }
  return (summaries_ && summaries_->Read(spec, start_time, reports_)) || changed;
}

}  // namespace shunter::tuning
