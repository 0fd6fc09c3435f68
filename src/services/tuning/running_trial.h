#pragma once

#include <atomic>
#include <map>
#include <string>

#include "api/spec/metric_patterns.h"
#include "base/controller.h"
#include "base/watcher.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_paths.h"
#include "services/tuning/reports.h"
#include "services/tuning/rules.h"
#include "services/tuning/summaries.h"

namespace shunter::tuning {

// Watches one trial that has not ended for changes to its custom job, and reads its metrics from
// its metric files, its output and its event files.
class RunningTrial {
 public:
  // `plan` has the specification that the trial was made from.
  RunningTrial(const vertex::HyperparameterTuningJob& plan, const vertex::Trial& trial,
               TrialReports reports, OtherMetrics others, const jobs::JobPaths& paths,
               jobs::JobEvents& events, Watcher& watcher, const Controller::Waker& wake);

  // When there is next a reason to look. A trial that reports without pause is read ten times a
  // second, and any is looked at now and then, since a watch can be refused.
  Nanos NextLook() const;
  // Call it before looking, so that a change during the look is not missed.
  void BeginLook(Nanos now);

  // Says whether they held anything new. It notes in the study's run what came by a metric file.
  bool ReadMetrics(studies::StudyState& state, const vertex::CustomJob& custom, Nanos start_time);
  // Its program has saved a model and succeeded, but a limited metric is missing, which a latency
  // calculator may yet measure. Those look only at trials that have not ended.
  bool AwaitsLatency(const vertex::StudySpec& spec, const vertex::CustomJob& custom) const;
  const TrialReports& Reports() const { return reports_; }
  // For a trial whose custom job has ended.
  Findings FindingsAtEnd(const vertex::CustomJob& custom) const;
  const std::string& Folder() const { return folder_; }

 private:
  bool ReadFiles(const vertex::StudySpec& spec, const vertex::CustomJob& custom, Nanos start_time);
  bool ReadSummaries(studies::StudyState& state, const vertex::CustomJob& custom, Nanos start_time);
  // "" if the trial can have none.
  std::string SavedModelOf(const vertex::CustomJob& custom) const;
  bool ReadLatency(const vertex::StudySpec& spec, const vertex::CustomJob& custom,
                   Nanos start_time);

  OtherMetrics others_;
  const jobs::JobPaths* paths_;
  std::string folder_;
  std::vector<spec::MetricPattern> patterns_;
  bool runs_alone_;
  std::optional<Summaries> summaries_;
  TrialReports reports_;
  // Once the trial has ended, the first line of its files that is not a report.
  std::string unreadable_;
  // The size of each file when it was last read, by path.
  std::map<std::string, int64_t> sizes_;
  Nanos last_look_ = 0;
  std::atomic<bool> job_changed_ = true;
  std::atomic<bool> files_changed_ = false;
  jobs::JobEvents::Subscription job_watch_;
  Watcher::Subscription files_watch_;
  Watcher::Subscription log_watch_;
};

std::string ReportsOf(const vertex::Trial& trial);

}  // namespace shunter::tuning
