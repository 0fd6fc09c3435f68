#include "tuning/trial_loop.h"

#include <algorithm>

#include "jobs/job_service.h"
#include "resource/fields.h"
#include "studies/results.h"
#include "studies/study_stopping.h"
#include "studies/trial_stopping.h"
#include "tuning/reports.h"
#include "tuning/rules.h"
#include "tuning/trial_job.h"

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

StatusOr<std::unique_ptr<TrialLoop>> TrialLoop::Load(const Parts& parts, const std::string& name,
                                                     Event* wake) {
  std::unique_ptr<TrialLoop> loop(new TrialLoop(parts, wake));
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(loop->job_, snapshot.Get<vertex::HyperparameterTuningJob>(name));
    ASSIGN_OR_RETURN(loop->book_, studies::Book::Open(snapshot, name, loop->job_.study_spec()));
    RETURN_IF_ERROR(loop->book_.LoadTrials(snapshot));
    for (size_t i = 0; i < loop->book_.trials.size(); ++i) {
      const Trial& trial = loop->book_.trials[i];
      if (spec::HasEnded(trial.state())) continue;
      ASSIGN_OR_RETURN(TrialReports reports, snapshot.Get<TrialReports>(ReportsOf(trial)));
      loop->Watch(i, std::move(reports));
    }
    return OkStatus();
  }));
  return loop;
}

void TrialLoop::Watch(size_t index, TrialReports reports) {
  running_[index] = std::make_unique<RunningTrial>(book_.trials[index], std::move(reports),
                                                   *parts_.planner, *parts_.watcher, *wake_);
}

StatusOr<Nanos> TrialLoop::Pass() {
  if (HasEnded()) return kNever;
  std::vector<size_t> due;
  for (const auto& [index, running] : running_) {
    if (running->NextLook() <= NowNanos()) due.push_back(index);
  }
  for (const size_t index : due) RETURN_IF_ERROR(Look(index));
  ASSIGN_OR_RETURN(const std::optional<std::string> reason, Launch());
  if (reason && running_.empty()) Finish(*reason);
  RETURN_IF_ERROR(Commit());
  RETURN_IF_ERROR(CancelUnwanted());
  Nanos next = kNever;
  for (const auto& [index, running] : running_) next = std::min(next, running->NextLook());
  return next;
}

Status TrialLoop::Cancel() {
  if (HasEnded() || book_.run.has_verdict()) return OkStatus();
  *book_.run.mutable_verdict() = jobs::CancelledVerdict();
  job_.set_state(vertex::JOB_STATE_CANCELLING);
  pending_.job = true;
  return Commit();
}

Status TrialLoop::Look(size_t index) {
  Trial& trial = book_.trials[index];
  RunningTrial& running = *running_[index];
  running.BeginLook(NowNanos());
  // The job first: if it has ended, the files that are read after that are whole.
  StatusOr<vertex::CustomJob> found = parts_.store->Get<vertex::CustomJob>(trial.custom_job());
  if (absl::IsNotFound(found.status())) found = Vanished(job_);
  ASSIGN_OR_RETURN(const vertex::CustomJob custom, std::move(found));
  const bool ended = spec::HasEnded(custom.state());
  if (custom.has_start_time() && !trial.has_start_time()) {
    *trial.mutable_start_time() = custom.start_time();
    if (trial.state() == Trial::REQUESTED) trial.set_state(Trial::ACTIVE);
    if (!job_.has_start_time()) *job_.mutable_start_time() = custom.start_time();
    if (job_.state() == vertex::JOB_STATE_PENDING) job_.set_state(vertex::JOB_STATE_RUNNING);
    pending_.trials.insert(index);
  }
  if (trial.has_start_time() &&
      running.ReadFiles(book_.spec, custom, resource::FromTimestamp(trial.start_time()))) {
    TakeMeasurements(index);
    if (!ended && trial.state() == Trial::ACTIVE && !book_.run.has_verdict())
      studies::StopIfLosing(book_, trial);
  }
  if (ended) End(index, custom);
  return OkStatus();
}

void TrialLoop::TakeMeasurements(size_t index) {
  Trial& trial = book_.trials[index];
  std::vector<vertex::Measurement> all = MeasurementsOf(book_.spec, running_[index]->Reports());
  // A replica that was restarted repeats its steps.
  std::ranges::sort(all, studies::IsEarlier);
  if (studies::HasPrediction(book_, trial)) {
    const vertex::Measurement& predicted = *trial.measurements().rbegin();
    if (all.empty() || studies::IsEarlier(all.back(), predicted)) {
      all.push_back(predicted);
    } else {
      studies::DropPrediction(book_, trial);
    }
  }
  trial.mutable_measurements()->Assign(all.begin(), all.end());
  pending_.trials.insert(index);
}

void TrialLoop::End(size_t index, const vertex::CustomJob& custom) {
  Trial& trial = book_.trials[index];
  const std::unique_ptr<RunningTrial> running = std::move(running_.extract(index).mapped());
  cancelled_.erase(index);
  Conclude(job_, custom, running->Reports(), running->Unreadable(), book_, trial);
  pending_.trials.insert(index);
  pending_.used_folders.push_back(running->Folder());
  if (trial.state() == Trial::INFEASIBLE && !book_.run.has_verdict()) {
    pending_.lines.push_back({.stream = LogStream::kWarning,
                              .text = Format("Trial {} is infeasible. {}", trial.id(),
                                             Cut(trial.infeasible_reason(), "\n").first)});
  }
  // A trial that was stopped may have been cut off in the middle of a line.
  if (trial.state() == Trial::SUCCEEDED && !custom.has_error() && !running->Unreadable().empty()) {
    pending_.lines.push_back(
        {.stream = LogStream::kWarning,
         .text = Format(
             "Trial {} wrote {} to its metric file. That is not a JSON object, so it was left out.",
             trial.id(), Quoted(running->Unreadable()))});
  }
  if (studies::RevisesPredictions(book_.spec) && !studies::HasPrediction(book_, trial)) {
    for (const size_t revised : studies::RevisePredictions(book_)) pending_.trials.insert(revised);
  }
}

StatusOr<std::optional<std::string>> TrialLoop::Launch() {
  if (book_.run.has_verdict()) return "";
  const studies::Allowance allowance =
      studies::AllowanceOf(book_, resource::FromTimestamp(job_.create_time()), NowNanos());
  for (const auto& [index, running] : running_) {
    if (!allowance.interrupts || book_.trials[index].state() == Trial::STOPPING) continue;
    studies::Stop(book_, book_.trials[index]);
    pending_.trials.insert(index);
  }
  const size_t first = book_.trials.size();
  const size_t left = job_.max_trial_count() - first;
  if (left == 0) return "";
  if (allowance.trials == 0) return allowance.reason;
  if (!exhausted_) {
    const size_t wanted =
        std::min({left, allowance.trials, job_.parallel_trial_count() - running_.size()});
    const auto label = job_.labels().find(std::string(spec::kSeedLabel));
    const std::string seed = label == job_.labels().end() ? BaseName(job_.name()) : label->second;
    exhausted_ = book_.AddSuggestions(wanted, seed, book_.problem.space) < wanted;
    for (size_t i = first; i < book_.trials.size(); ++i) RETURN_IF_ERROR(LaunchTrial(i));
  }
  if (exhausted_) return "every point of its space has been tried";
  return std::nullopt;
}

Status TrialLoop::LaunchTrial(size_t index) {
  Trial& trial = book_.trials[index];
  jobs::JobRecord record =
      jobs::NewRecord(ParentOf(ParentOf(job_.name())), JobOfTrial(job_, trial));
  *record.run.mutable_host_environment() = book_.run.host_environment();
  record.run.set_trial_id(trial.id());
  record.run.set_metric_tag(spec::MetricsOf(book_.spec).front()->metric_id());
  trial.set_custom_job(record.job.name());
  RETURN_IF_ERROR(MakeFolders(parts_.planner->MetricsFolderOf(trial.custom_job())));
  RETURN_IF_ERROR(logs::LinkTrial(parts_.planner->LogFolderOf(job_.name()), trial.id(),
                                  BaseName(trial.custom_job())));
  Watch(index, {});
  pending_.trials.insert(index);
  pending_.launches.push_back(std::move(record));
  return OkStatus();
}

void TrialLoop::Finish(const std::string& reason) {
  if (!reason.empty()) {
    pending_.lines.push_back({.text = Format("The search ends after {}: {}.",
                                             Counted(std::ssize(book_.trials), "trial"), reason)});
  }
  const JobRun::Verdict verdict = FinalVerdict(book_);
  job_.set_state(verdict.state());
  if (verdict.has_error()) *job_.mutable_error() = verdict.error();
  *job_.mutable_end_time() = resource::ToTimestamp(NowNanos());
  std::ranges::move(jobs::LastLines(verdict), std::back_inserter(pending_.lines));
  book_.run.clear_host_environment();
  pending_.job = true;
}

Status TrialLoop::Commit() {
  if (!pending_.job && pending_.trials.empty()) return OkStatus();
  Pending pending = std::exchange(pending_, {});
  const std::string log_folder = parts_.planner->LogFolderOf(job_.name());
  LogIfError(logs::AppendServiceLines(log_folder, pending.lines));
  *job_.mutable_update_time() = resource::ToTimestamp(NowNanos());
  const auto write = [&](store::Transaction& transaction) {
    for (const size_t index : pending.trials) {
      const Trial& trial = book_.trials[index];
      RETURN_IF_ERROR(transaction.Put(trial));
      const auto running = running_.find(index);
      RETURN_IF_ERROR(running == running_.end() ? transaction.Delete(ReportsOf(trial))
                                                : transaction.Put(running->second->Reports()));
    }
    RETURN_IF_ERROR(transaction.Put(book_.run));
    return transaction.Put(job_);
  };
  RETURN_IF_ERROR(parts_.reconciler->Submit(std::move(pending.launches), write));
  parts_.watcher->Touch(log_folder);
  for (const std::string& folder : pending.used_folders) LogIfError(RemoveTree(folder));
  return OkStatus();
}

Status TrialLoop::CancelUnwanted() {
  for (const auto& [index, running] : running_) {
    const Trial& trial = book_.trials[index];
    const bool unwanted = book_.run.has_verdict() || trial.state() == Trial::STOPPING;
    if (!unwanted || !cancelled_.insert(index).second) continue;
    const Status cancelled = parts_.reconciler->Cancel(trial.custom_job());
    if (!absl::IsNotFound(cancelled)) RETURN_IF_ERROR(cancelled);
  }
  return OkStatus();
}

}  // namespace shunter::tuning
