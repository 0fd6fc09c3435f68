#include "services/training/follower.h"

#include <filesystem>

#include "api/resource/fields.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/owners.h"
#include "api/spec/study_shape.h"
#include "api/store/list.h"
#include "api/store/owners.h"
#include "services/training/models.h"
#include "services/tuning/all_jobs.h"
#include "services/tuning/records.h"

namespace shunter::training {
namespace {

using Pipeline = vertex::TrainingPipeline;

vertex::PipelineState StateFor(vertex::JobState state) {
  vertex::PipelineState same = vertex::PIPELINE_STATE_FAILED;
  vertex::PipelineState_Parse(ReplaceAll(vertex::JobState_Name(state), "JOB_", "PIPELINE_"), &same);
  return same;
}

// The AIP_MODEL_DIR of the job, or of its best trial.
std::string ModelFolderOf(const spec::AnyJob& job) {
  std::string base = spec::OutputOf(job.common.job_spec());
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

StatusOr<Strings> LivePipelines(store::Store& store) {
  Strings live;
  RETURN_IF_ERROR(
      store::FindLive<Pipeline>(store, store::Everywhere(kPipelines), std::not_fn(HasEnded), live));
  return live;
}

class LivePipeline final : public Controller::Resource {
 public:
  LivePipeline(const Follower* follower, std::string name, jobs::JobEvents::Subscription on_job)
      : follower_(follower), name_(std::move(name)), on_job_(std::move(on_job)) {}

  StatusOr<std::optional<Nanos>> Reconcile() override {
    Pipeline pipeline;
    const Status settled = follower_->Settle(name_, pipeline);
    if (absl::IsNotFound(settled)) return std::nullopt;
    RETURN_IF_ERROR(settled);
    return HasEnded(pipeline) ? std::nullopt : std::optional(kNever);
  }

 private:
  const Follower* follower_;
  std::string name_;
  jobs::JobEvents::Subscription on_job_;
};

}  // namespace

std::string BackingJobOf(const Pipeline& pipeline) {
  const auto& fields = pipeline.training_task_metadata().struct_value().fields();
  return fields.empty() ? "" : fields.begin()->second.string_value();
}

bool HasEnded(const Pipeline& pipeline) { return pipeline.has_end_time(); }

Follower::Follower(store::Store* store, const jobs::JobPaths* paths, jobs::JobEvents* events)
    : store_(store),
      paths_(paths),
      events_(events),
      controller_({.scan = [store] { return LivePipelines(*store); },
                   .load = std::bind_front(&Follower::Load, this)}) {}

Controller::Loaded Follower::Load(const std::string& name, const Controller::Waker& wake) const {
  const StatusOr<Pipeline> pipeline = store_->Get<Pipeline>(name);
  if (absl::IsNotFound(pipeline.status())) return nullptr;
  RETURN_IF_ERROR(pipeline.status());
  return std::make_unique<LivePipeline>(
      this, name, events_->OnJob(BackingJobOf(*pipeline), [wake](const auto&) { wake(); }));
}

Status Follower::Settle(const std::string& name, Pipeline& pipeline) const {
  bool behind = false;
  const auto load = [&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(pipeline, snapshot.Get<Pipeline>(name));
    const StatusOr<spec::AnyJob> job = tuning::GetBareJob(snapshot, BackingJobOf(pipeline));
    behind =
        !HasEnded(pipeline) && (!job.ok() || StateFor(job->common.state()) != pipeline.state());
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
  const StatusOr<spec::AnyJob> job = tuning::GetWholeJob(transaction, BackingJobOf(pipeline));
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
  const store::ActingFor acting(spec::OwnerOf(work));
  Status registered =
      HoldsAFile(paths_->FolderOfUri(folder))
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

}  // namespace shunter::training
