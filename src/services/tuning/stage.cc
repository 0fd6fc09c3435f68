#include "services/tuning/stage.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "services/jobs/job_service.h"
#include "services/studies/results.h"
#include "services/studies/trial_stopping.h"
#include "services/tuning/reports.h"
#include "services/tuning/rules.h"

namespace shunter::tuning {
namespace {

using supervisor::LogStream;
using vertex::Trial;

// A trial's custom job can be deleted in the instant after its end.
vertex::CustomJob Vanished(const vertex::HyperparameterTuningJob& job) {
  vertex::CustomJob custom;
  *custom.mutable_job_spec() = job.trial_job_spec();
  custom.set_state(vertex::JOB_STATE_CANCELLED);
  custom.mutable_error()->set_code(static_cast<int>(StatusCode::kCancelled));
  *custom.mutable_end_time() = resource::ToTimestamp(NowNanos());
  return custom;
}

}  // namespace

Status Stage::Load(const store::Snapshot& snapshot) {
  RETURN_IF_ERROR(study_state_.LoadTrials(snapshot));
  for (size_t i = 0; i < study_state_.trials.size(); ++i) {
    if (spec::HasEnded(study_state_.trials[i].state())) continue;
    ASSIGN_OR_RETURN(TrialReports reports,
                     snapshot.Get<TrialReports>(ReportsOf(study_state_.trials[i])));
    Watch(i, std::move(reports));
  }
  return OkStatus();
}

void Stage::Watch(size_t index, TrialReports reports) {
  running_[index] = std::make_unique<RunningTrial>(
      plan_, study_state_.trials[index], std::move(reports),
      kind_ == StageKind::kTuning ? OtherMetrics::kNote : OtherMetrics::kKeep, *parts_.paths,
      *parts_.events, *parts_.watcher, wake_);
}

Nanos Stage::NextLook() const {
  Nanos next = kNever;
  for (const auto& [index, running] : running_) next = std::min(next, running->NextLook());
  return next;
}

Status Stage::LookAtTrials() {
  std::vector<size_t> due;
  for (const auto& [index, running] : running_) {
    if (running->NextLook() <= NowNanos()) due.push_back(index);
  }
  for (const size_t index : due) RETURN_IF_ERROR(Look(index));
  return OkStatus();
}

Status Stage::Look(size_t index) {
  Trial& trial = study_state_.trials[index];
  RunningTrial& running = *running_[index];
  running.BeginLook(NowNanos());
  // The job first: if it has ended, the files that are read after that are whole.
  StatusOr<vertex::CustomJob> found = parts_.store->Get<vertex::CustomJob>(trial.custom_job());
  if (absl::IsNotFound(found.status())) found = Vanished(plan_);
  ASSIGN_OR_RETURN(vertex::CustomJob custom, std::move(found));
  const bool ended = spec::HasEnded(custom.state());
  if (custom.has_start_time() && !trial.has_start_time()) {
    *trial.mutable_start_time() = custom.start_time();
    if (trial.state() == Trial::REQUESTED) trial.set_state(Trial::ACTIVE);
    if (!first_start_) first_start_ = custom.start_time();
    changed_.insert(index);
  }
  // A job has all of its links or none.
  if (trial.web_access_uris().size() != custom.web_access_uris().size()) {
    *trial.mutable_web_access_uris() = custom.web_access_uris();
    changed_.insert(index);
  }
  if (trial.has_start_time() &&
      running.ReadMetrics(study_state_, custom, resource::FromTimestamp(trial.start_time()))) {
    TakeMeasurements(index);
    if (!ended && trial.state() == Trial::ACTIVE && !study_state_.run.has_verdict())
      studies::StopIfLosing(study_state_, trial);
  }
  if (!ended) return OkStatus();
  if (running.AwaitsLatency(study_state_.spec, custom)) {
    if (!study_state_.run.has_verdict()) return OkStatus();
    custom = Vanished(plan_);
  }
  End(index, custom);
  return OkStatus();
}

void Stage::TakeMeasurements(size_t index) {
  Trial& trial = study_state_.trials[index];
  std::vector<vertex::Measurement> all =
      MeasurementsOf(study_state_.spec, running_[index]->Reports());
  // A replica that was restarted repeats its steps.
  std::ranges::sort(all, studies::IsEarlier);
  if (studies::HasPrediction(study_state_, trial)) {
    const vertex::Measurement& predicted = *trial.measurements().rbegin();
    if (all.empty() || studies::IsEarlier(all.back(), predicted)) {
      all.push_back(predicted);
    } else {
      studies::DropPrediction(study_state_, trial);
    }
  }
  trial.mutable_measurements()->Assign(all.begin(), all.end());
  changed_.insert(index);
}

void Stage::End(size_t index, const vertex::CustomJob& custom) {
  Trial& trial = study_state_.trials[index];
  const std::unique_ptr<RunningTrial> running = std::move(running_.extract(index).mapped());
  cancelled_.erase(index);
  const Findings findings = running->FindingsAtEnd(custom);
  Conclude(plan_, custom, findings, study_state_, trial);
  if (kind_ != StageKind::kTuning && trial.state() == Trial::SUCCEEDED)
    *trial.mutable_final_measurement() = LatestOfEach(study_state_.spec, running->Reports());
  changed_.insert(index);
  effects_->used_folders.push_back(running->Folder());
  TellOfEnd(trial);
  // A trial that was stopped may have been cut off in the middle of a line.
  if (trial.state() == Trial::SUCCEEDED && !custom.has_error() &&
      !findings.unreadable_line.empty()) {
    effects_->lines.push_back(
        {.stream = LogStream::kWarning,
         .text = Format(
             "Trial {} wrote {} to its metric file. That is not a JSON object, so it was left out.",
             TrialLabel(kind_, trial), Quoted(findings.unreadable_line))});
  }
  if (studies::RevisesPredictions(study_state_.spec) &&
      !studies::HasPrediction(study_state_, trial)) {
    for (const size_t revised : studies::RevisePredictions(study_state_)) changed_.insert(revised);
  }
}

void Stage::TellOfEnd(const Trial& trial) {
  if (trial.state() == Trial::INFEASIBLE && !study_state_.run.has_verdict()) {
    effects_->lines.push_back(
        {.stream = LogStream::kWarning,
         .text = Format("Trial {} is infeasible. {}", TrialLabel(kind_, trial),
                        Cut(trial.infeasible_reason(), "\n").first)});
  } else if (trial.state() == Trial::SUCCEEDED && kind_ == StageKind::kTrain) {
    effects_->lines.push_back({.text = Format("Trial {} succeeded.", TrialLabel(kind_, trial))});
  }
}

Status Stage::LaunchFrom(size_t first) {
  for (size_t index = first; index < study_state_.trials.size(); ++index) {
    Trial& trial = study_state_.trials[index];
    jobs::JobRecord record =
        jobs::NewRecord(resource::ParentNameOf(plan_.name()), JobOfTrial(plan_, kind_, trial));
    *record.run.mutable_host_environment() = study_state_.run.host_environment();
    record.run.set_trial_id(trial.id());
    record.run.set_metric_tag(spec::MetricsOf(study_state_.spec).front()->metric_id());
    trial.set_custom_job(record.job.name());
    RETURN_IF_ERROR(MakeFolders(parts_.paths->MetricsFolderOf(trial.custom_job())));
    RETURN_IF_ERROR(logs::LinkTrial(parts_.paths->LogFolderOf(plan_.name()),
                                    TrialLabel(kind_, trial), BaseName(trial.custom_job())));
    Watch(index, {});
    changed_.insert(index);
    effects_->launches.push_back(std::move(record));
  }
  return OkStatus();
}

void Stage::StopAll() {
  for (const auto& [index, running] : running_) {
    if (study_state_.trials[index].state() == Trial::STOPPING) continue;
    studies::Stop(study_state_, study_state_.trials[index]);
    changed_.insert(index);
  }
}

Status Stage::Store(store::Transaction& transaction) {
  for (const size_t index : std::exchange(changed_, {})) {
    const Trial& trial = study_state_.trials[index];
    RETURN_IF_ERROR(transaction.Put(trial));
    const auto running = running_.find(index);
    RETURN_IF_ERROR(running == running_.end() ? transaction.Delete(ReportsOf(trial))
                                              : transaction.Put(running->second->Reports()));
  }
  return transaction.Put(study_state_.run);
}

Status Stage::CancelUnwanted() {
  for (const auto& [index, running] : running_) {
    const Trial& trial = study_state_.trials[index];
    const bool unwanted = study_state_.run.has_verdict() || trial.state() == Trial::STOPPING;
    if (!unwanted || !cancelled_.insert(index).second) continue;
    const Status cancelled = parts_.reconciler->Cancel(trial.custom_job());
    if (!absl::IsNotFound(cancelled)) RETURN_IF_ERROR(cancelled);
  }
  return OkStatus();
}

}  // namespace shunter::tuning
