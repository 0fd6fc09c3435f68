#include "services/tuning/trial_loop.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/check_study.h"
#include "api/spec/dna_spec.h"
#include "api/spec/nas_shape.h"
#include "api/spec/owners.h"
#include "services/jobs/job_service.h"
#include "services/studies/study_stopping.h"
#include "services/tuning/records.h"
#include "services/tuning/rules.h"

namespace shunter::tuning {
namespace {

// Only the search's failures count, and the limits are for choosing its trials.
vertex::HyperparameterTuningJob SecondStagePlan(const spec::AnyJob& job) {
  vertex::HyperparameterTuningJob plan = job.AsTuningJob();
  *plan.mutable_trial_job_spec() =
      spec::AlgorithmOf(job.AsNasJob()).train_trial_spec().train_trial_job_spec();
  plan.set_max_failed_trial_count(INT32_MAX);
  auto& metrics = *plan.mutable_study_spec()->mutable_metrics();
  metrics.DeleteSubrange(1, metrics.size() - 1);
  return plan;
}

// A job that has ended gets the trials after those that it ran, and a live one after those planned.
Status RaiseCounts(const ExtendSearchRequest& request, const studies::StudyState& state,
                   bool has_ended, vertex::HyperparameterTuningJob& job) {
  const int64_t begun = std::ssize(state.trials);
  const int64_t total = (has_ended ? begun : job.max_trial_count()) + request.trial_count();
  if (request.trial_count() < 1 || total > spec::kMaxTrials) {
    return InvalidArgument("A search takes at least 1 more trial, and has at most {} in all.",
                           spec::kMaxTrials);
  }
  const int parallel = request.parallel_trial_count();
  if (parallel < 0 || parallel > spec::kMaxParallelTrials)
    return InvalidArgument("From 1 to {} trials run at once.", spec::kMaxParallelTrials);
  const search::Problem& problem = state.problem;
  const bool repeats =
      problem.noise == search::Noise::kHigh && problem.algorithm != search::Algorithm::kGrid;
  if (!repeats && search::CountPoints(problem.space, begun + 1) <= begun) {
    return FailedPrecondition(
        "Every point of the search's space has been tried. Begin a search with wider ranges, or "
        "run a trial again with `shunter jobs retry --trial`.");
  }
  job.set_max_trial_count(static_cast<int>(total));
  // Neither of the other counts may be above that one.
  job.set_parallel_trial_count(
      std::min(parallel == 0 ? job.parallel_trial_count() : parallel, job.max_trial_count()));
  job.set_max_failed_trial_count(std::min(job.max_failed_trial_count(), job.max_trial_count()));
  return OkStatus();
}

}  // namespace

Controller::Loaded TrialLoop::Load(const Parts& parts, const std::string& name,
                                   const Controller::Waker& wake) {
  std::unique_ptr<TrialLoop> loop(new TrialLoop(parts));
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    StatusOr<spec::AnyJob> job = GetBareJob(snapshot, name);
    if (absl::IsNotFound(job.status())) {
      loop.reset();
      return OkStatus();
    }
    ASSIGN_OR_RETURN(loop->job_, std::move(job));
    return loop->LoadStages(snapshot, wake);
  }));
  return loop;
}

Status TrialLoop::LoadStages(const store::Snapshot& snapshot, const Controller::Waker& wake) {
  const std::string& name = job_.common.name();
  const auto load = [&](StageKind kind, const std::string& owner,
                        const vertex::HyperparameterTuningJob& plan,
                        std::unique_ptr<Stage>& stage) {
    ASSIGN_OR_RETURN(studies::StudyState state,
                     studies::StudyState::Open(snapshot, owner, plan.study_spec()));
    stage = std::make_unique<Stage>(parts_, kind, plan, std::move(state), wake, &effects_);
    return stage->Load(snapshot);
  };
  RETURN_IF_ERROR(
      load(job_.nas ? StageKind::kSearch : StageKind::kTuning, name, job_.AsTuningJob(), search_));
  if (!job_.nas) return OkStatus();

  studies::StudyState& state = search_->State();
  ASSIGN_OR_RETURN(const std::string space, GetSpace(snapshot, name));
  ASSIGN_OR_RETURN(state.problem.space, spec::ReadDnaSpec(space));
  if (state.problem.algorithm != search::Algorithm::kGrid)
    state.problem.algorithm = search::Algorithm::kArchitecture;
  ASSIGN_OR_RETURN(const auto inherited, snapshot.All<vertex::Trial>(InheritedTrialsOf(name)));
  state.Inherit(inherited);
  ASSIGN_OR_RETURN(listed_, snapshot.All<vertex::Trial>(ListedTrialsOf(name)));
  if (!spec::AlgorithmOf(*job_.nas).has_train_trial_spec()) return OkStatus();
  return load(StageKind::kTrain, SecondStageOf(name), SecondStagePlan(job_), train_);
}

std::vector<Stage*> TrialLoop::Stages() const {
  if (train_) return {search_.get(), train_.get()};
  return {search_.get()};
}

StatusOr<std::optional<Nanos>> TrialLoop::Reconcile() {
  if (HasEnded()) return std::nullopt;
  RETURN_IF_ERROR(search_->LookAtTrials());
  vertex::CustomJob& job = job_.common;
  if (const auto& start = search_->FirstStart(); start && !job.has_start_time()) {
    *job.mutable_start_time() = *start;
    if (job.state() == vertex::JOB_STATE_PENDING) job.set_state(vertex::JOB_STATE_RUNNING);
  }
  ASSIGN_OR_RETURN(const std::optional<std::string> reason, LaunchSearch());
  if (train_) {
    if (const StudyRun& run = search_->State().run; run.has_verdict())
      *train_->State().run.mutable_verdict() = run.verdict();
    RETURN_IF_ERROR(train_->LookAtTrials());
    RETURN_IF_ERROR(LaunchSecondStage());
  }
  if (reason && std::ranges::none_of(Stages(), &Stage::RunningCount)) Finish(*reason);
  RETURN_IF_ERROR(Commit());
  Nanos next = kNever;
  for (Stage* stage : Stages()) {
    RETURN_IF_ERROR(stage->CancelUnwanted());
    next = std::min(next, stage->NextLook());
  }
  if (HasEnded()) return std::nullopt;
  return next == kNever ? kNever : next - NowNanos();
}

Status TrialLoop::Cancel(const std::string& member) {
  StudyRun& run = search_->State().run;
  if (HasEnded() || run.has_verdict()) return OkStatus();
  *run.mutable_verdict() = jobs::CancelledVerdict();
  spec::RecordCanceller(member, job_.common);
  job_.common.set_state(vertex::JOB_STATE_CANCELLING);
  job_changed_ = true;
  return Commit();
}

StatusOr<vertex::HyperparameterTuningJob> TrialLoop::Extend(const ExtendSearchRequest& request,
                                                            const rpc::Caller& caller,
                                                            const JobRun& trial) {
  const studies::StudyState& state = search_->State();
  const bool had_ended = HasEnded();
  if (!had_ended && state.run.has_verdict())
    return FailedPrecondition("The job is ending. Wait for that, and then extend it.");
  if (!job_.tuning) return InvalidArgument("Only a tuning job can be extended.");
  vertex::HyperparameterTuningJob& tuning = *job_.tuning;
  RETURN_IF_ERROR(RaiseCounts(request, state, had_ended, tuning));
  effects_.lines.push_back(
      {.text = Format("The search goes on to {}.", Counted(tuning.max_trial_count(), "trial"))});
  const Nanos create_time = resource::FromTimestamp(job_.common.create_time());
  if (const auto allowance = studies::AllowanceOf(state, create_time, NowNanos());
      allowance.trials == 0) {
    tuning.mutable_study_spec()->clear_study_stopping_config();
    effects_.lines.push_back(
        {.text = Format("Its studyStoppingConfig is dropped, since {}.", allowance.reason)});
  }
  if (had_ended) {
    // A member's code stays confined, and gets no credentials, when an administrator extends it.
    const std::string member = spec::OwnerOf(job_.common);
    const bool is_anothers = !member.empty() && member != caller.member;
    JobRun next = trial;
    if (is_anothers) jobs::StripSecrets(*next.mutable_host_environment());
    Reopen(is_anothers ? rpc::Caller{.member = member} : caller, next);
    RETURN_IF_ERROR(parts_.secrets->Keep(job_.common, next.host_environment()));
  }
  search_->Replan(job_.AsTuningJob());
  job_changed_ = true;
  const Status stored = Commit();
  if (!stored.ok() && had_ended) parts_.secrets->Forget(job_.common.name());
  RETURN_IF_ERROR(stored);
  return job_.AsTuningJob();
}

void TrialLoop::Reopen(const rpc::Caller& caller, const JobRun& trial) {
  vertex::CustomJob& job = job_.common;
  job.set_state(job.has_start_time() ? vertex::JOB_STATE_RUNNING : vertex::JOB_STATE_PENDING);
  job.clear_error();
  job.clear_end_time();
  jobs::RecordSubmitter(caller, *job.mutable_labels());
  StudyRun& run = search_->State().run;
  *run.mutable_host_environment() = trial.host_environment();
  jobs::StripSecrets(*run.mutable_host_environment());
  run.clear_verdict();
  run.clear_failures();
  run.clear_failures_in_a_row();
  run.set_earlier_trials(static_cast<int>(search_->State().trials.size()));
}

StatusOr<std::optional<std::string>> TrialLoop::LaunchSearch() {
  studies::StudyState& state = search_->State();
  if (state.run.has_verdict() || !job_.tuning) return "";
  const vertex::HyperparameterTuningJob& counts = *job_.tuning;
  const studies::Allowance allowance =
      studies::AllowanceOf(state, resource::FromTimestamp(job_.common.create_time()), NowNanos());
  if (allowance.interrupts) search_->StopAll();
  const size_t first = state.trials.size();
  const size_t left = counts.max_trial_count() - first;
  if (left == 0) return "";
  if (allowance.trials == 0) return allowance.reason;
  if (!exhausted_) {
    // An extension may have lowered the number that run at once.
    const size_t width = std::max<size_t>(counts.parallel_trial_count(), search_->RunningCount());
    const size_t wanted = std::min({left, allowance.trials, width - search_->RunningCount()});
    const auto& labels = job_.common.labels();
    const auto label = labels.find(std::string(spec::kSeedLabel));
    const std::string seed = label == labels.end() ? BaseName(job_.common.name()) : label->second;
    if (listed_.empty()) state.AddSuggestions(wanted, seed, state.problem.space);
    for (size_t i = first; i < std::min(first + wanted, listed_.size()); ++i)
      state.Add(listed_[i].parameters());
    exhausted_ = state.trials.size() < first + wanted;
    RETURN_IF_ERROR(search_->LaunchFrom(first));
  }
  if (!exhausted_) return std::nullopt;
  return listed_.empty() ? "every point of its space has been tried" : "no more are listed";
}

Status TrialLoop::LaunchSecondStage() {
  if (!job_.nas) return OkStatus();
  const auto& stage = spec::AlgorithmOf(*job_.nas).train_trial_spec();
  const auto width = static_cast<size_t>(stage.max_parallel_trial_count());
  studies::StudyState& state = train_->State();
  if (state.run.has_verdict() || train_->RunningCount() == width) return OkStatus();
  // A search that ran out of architectures will never complete its round.
  const size_t round = exhausted_ && search_->RunningCount() == 0 ? 1 : stage.frequency();
  const size_t first = state.trials.size();
  for (const size_t index : LeadersOfLastRound(search_->State(), round, width)) {
    const vertex::Trial& leader = search_->State().trials[index];
    if (train_->RunningCount() + state.trials.size() - first == width ||
        std::ranges::count(state.trials, leader.id(), &vertex::Trial::id) > 0)
      continue;
    state.AddAs(leader.id(), leader.parameters());
    effects_.lines.push_back(
        {.text = Format("Trial {0} is among the best, so trial train-{0} begins.", leader.id())});
  }
  return train_->LaunchFrom(first);
}

void TrialLoop::Finish(const std::string& reason) {
  if (!reason.empty()) {
    effects_.lines.push_back(
        {.text = Format("The search ends after {}: {}.",
                        Counted(std::ssize(search_->State().trials), "trial"), reason)});
  }
  const studies::StudyState& state = search_->State();
  JobRun::Verdict verdict = FinalVerdict(state, "trial");
  if (job_.nas && !verdict.has_error() && !state.trials.empty() &&
      spec::OptimalOf(state.spec, state.trials).empty()) {
    effects_.lines.push_back({.stream = supervisor::LogStream::kWarning,
                              .text = "No trial was within the limits, so none is the best."});
  }
  if (train_ && !verdict.has_error()) verdict = FinalVerdict(train_->State(), "second-stage trial");
  std::ranges::move(jobs::LastLines(verdict), std::back_inserter(effects_.lines));
  vertex::CustomJob& job = job_.common;
  job.set_state(verdict.state());
  if (verdict.has_error()) *job.mutable_error() = verdict.error();
  *job.mutable_end_time() = resource::ToTimestamp(NowNanos());
  for (Stage* stage : Stages()) stage->State().run.clear_host_environment();
  job_changed_ = true;
}

Status TrialLoop::Commit() {
  if (!std::exchange(job_changed_, false) && std::ranges::none_of(Stages(), &Stage::HasChanges))
    return OkStatus();
  const Effects effects = std::exchange(effects_, {});
  const std::string log_folder = parts_.paths->LogFolderOf(job_.common.name());
  LogIfError(logs::AppendServiceLines(log_folder, effects.lines));
  *job_.common.mutable_update_time() = resource::ToTimestamp(NowNanos());
  const auto write = [&](store::Transaction& transaction) {
    // A job that had ended may have been deleted while it was being extended.
    RETURN_IF_ERROR(transaction.Get<StudyRun>(search_->State().run.name()).status());
    for (Stage* stage : Stages()) RETURN_IF_ERROR(stage->Store(transaction));
    return PutBareJob(transaction, job_);
  };
  RETURN_IF_ERROR(parts_.reconciler->Submit(effects.launches, write));
  if (HasEnded()) parts_.secrets->Forget(job_.common.name());
  parts_.events->PublishChanged(job_.common);
  for (const std::string& folder : effects.used_folders) LogIfError(RemoveTree(folder));
  return OkStatus();
}

}  // namespace shunter::tuning
