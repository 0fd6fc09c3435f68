#include "pipelines/follower.h"

#include <filesystem>

#include "pipelines/models.h"
#include "resource/fields.h"
#include "resource/names.h"
#include "spec/ml_engine_rules.h"
#include "spec/study_shape.h"
#include "store/entries.h"
#include "store/list.h"
#include "tuning/all_jobs.h"

namespace shunter::pipelines {
namespace {

using Pipeline = vertex::TrainingPipeline;

vertex::PipelineState StateFor(vertex::JobState state) {
  vertex::PipelineState same = vertex::PIPELINE_STATE_FAILED;
  vertex::PipelineState_Parse(ReplaceAll(vertex::JobState_Name(state), "JOB_", "PIPELINE_"), &same);
  return same;
}

// Without the trials, which are read only once the job has succeeded.
StatusOr<vertex::JobState> JobStateIn(const store::Snapshot& snapshot, const std::string& name) {
  if (spec::IsTuningJobName(name)) {
    ASSIGN_OR_RETURN(const auto job, snapshot.Get<vertex::HyperparameterTuningJob>(name));
    return job.state();
  }
  ASSIGN_OR_RETURN(const auto job, snapshot.Get<vertex::CustomJob>(name));
  return job.state();
}

// The AIP_MODEL_DIR of the job, or of its best trial.
std::string ModelFolderOf(const spec::AnyJob& job) {
  std::string base = job.common.job_spec().base_output_directory().output_uri_prefix();
  if (job.tuning) {
    const std::vector<vertex::Trial> trials(job.tuning->trials().begin(),
                                            job.tuning->trials().end());
    const std::vector<size_t> best = spec::OptimalOf(job.tuning->study_spec(), trials);
    if (!best.empty()) base = spec::TrialFolder(base, trials[best.front()].id());
  }
  return Format("{}{}model", base, base.ends_with('/') ? "" : "/");
}

bool HoldsAFile(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                              error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (std::error_code broken_link; entry->is_regular_file(broken_link)) return true;
  }
  return false;
}

void Fail(const Status& error, Pipeline& pipeline) {
  pipeline.set_state(vertex::PIPELINE_STATE_FAILED);
  *pipeline.mutable_error() = rpc::ToProto(error);
}

}  // namespace

std::string BackingJobOf(const Pipeline& pipeline) {
  const auto& fields = pipeline.training_task_metadata().struct_value().fields();
  return fields.empty() ? "" : fields.begin()->second.string_value();
}

bool HasEnded(const Pipeline& pipeline) { return pipeline.has_end_time(); }

void Follower::Start() {
  thread_.Start([this] { return RunOnce(); }, kPauseAfterError);
}

Status Follower::AdoptStored() {
  return store_->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const store::Range all, store::RangeIn(resource::kEverywhere, kPipelines));
    ASSIGN_OR_RETURN(const auto entries, store::EntriesIn(snapshot, all));
    for (const store::Entry& entry : entries) {
      // One that cannot be read is adopted too, so that it is reported and tried again.
      const StatusOr<Pipeline> pipeline = snapshot.Get<Pipeline>(entry.name);
      if (pipeline.ok() && HasEnded(*pipeline)) continue;
      const std::scoped_lock lock(mutex_);
      live_.try_emplace(entry.name);
    }
    has_scanned_ = true;
    return OkStatus();
  });
}

void Follower::Adopt(const Pipeline& pipeline) {
  const std::scoped_lock lock(mutex_);
  live_.try_emplace(pipeline.name());
  wake_.Notify();
}

StatusOr<Nanos> Follower::RunOnce() {
  // Here, so that a long history does not hold up the service's start.
  const Status scanned = has_scanned_ ? OkStatus() : AdoptStored();
  Nanos next = kNever;
  const std::scoped_lock lock(mutex_);
  for (auto live = live_.begin(); live != live_.end(); thread_.NoteProgress()) {
    auto& [name, subscription] = *live;
    const bool paused = failures_.IsPaused(name);
    if (!paused && Follow(name, subscription)) {
      failures_.Forget(name);
      live = live_.erase(live);
      continue;
    }
    if (paused || failures_.IsPaused(name)) next = std::min(next, failures_.RetryTime(name));
    ++live;
  }
  RETURN_IF_ERROR(scanned);
  return next;
}

bool Follower::Follow(const std::string& name, Watcher::Subscription& subscription) {
  Pipeline pipeline;
  const Status settled = CatchExceptions([&] {
    // The job is watched before it is read, so that no change of it is missed.
    if (!subscription) {
      ASSIGN_OR_RETURN(pipeline, store_->Get<Pipeline>(name));
      subscription = watcher_->OnTouch(planner_->LogFolderOf(BackingJobOf(pipeline)),
                                       [this] { wake_.Notify(); });
    }
    return Settle(name, pipeline);
  });
  if (absl::IsNotFound(settled)) return true;
  failures_.Note(name, settled);
  return settled.ok() && HasEnded(pipeline);
}

Status Follower::Settle(const std::string& name, Pipeline& pipeline) const {
  bool behind = false;
  const auto load = [&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(pipeline, snapshot.Get<Pipeline>(name));
    const StatusOr<vertex::JobState> state = JobStateIn(snapshot, BackingJobOf(pipeline));
    behind = !HasEnded(pipeline) && (!state.ok() || StateFor(*state) != pipeline.state());
    return OkStatus();
  };
  RETURN_IF_ERROR(store_->Read(load));
  if (!behind) return OkStatus();
  return store_->Write([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(load(transaction));
    if (!behind) return OkStatus();
    RETURN_IF_ERROR(Advance(transaction, pipeline));
    return transaction.Put(pipeline);
  });
}

Status Follower::Advance(store::Transaction& transaction, Pipeline& pipeline) const {
  *pipeline.mutable_update_time() = resource::ToTimestamp(NowNanos());
  const StatusOr<spec::AnyJob> job = tuning::AllJobs::Get(transaction, BackingJobOf(pipeline));
  if (absl::IsNotFound(job.status())) {
    *pipeline.mutable_end_time() = pipeline.update_time();
    Fail(NotFound("Its job was deleted before its end was seen."), pipeline);
    return OkStatus();
  }
  RETURN_IF_ERROR(job.status());
  const vertex::CustomJob& work = job->common;
  pipeline.set_state(StateFor(work.state()));
  if (work.has_start_time()) *pipeline.mutable_start_time() = work.start_time();
  if (work.has_error()) *pipeline.mutable_error() = work.error();
  if (spec::HasEnded(work.state())) *pipeline.mutable_end_time() = pipeline.update_time();
  if (work.state() != vertex::JOB_STATE_SUCCEEDED || !pipeline.has_model_to_upload())
    return OkStatus();

  std::string& folder = *pipeline.mutable_model_to_upload()->mutable_artifact_uri();
  if (folder.empty()) folder = ModelFolderOf(*job);
  Status registered =
      HoldsAFile(planner_->FolderOfUri(folder))
          ? RegisterModel(transaction, pipeline)
          : FailedPrecondition(
                "The job succeeded, but there is no model to register: {} holds no file. Save the "
                "model in AIP_MODEL_DIR, or leave out modelToUpload.",
                folder);
  const bool refused = absl::IsFailedPrecondition(registered) ||
                       absl::IsAlreadyExists(registered) || absl::IsNotFound(registered);
  if (!refused) return registered;
  Fail(registered, pipeline);
  return OkStatus();
}

}  // namespace shunter::pipelines
