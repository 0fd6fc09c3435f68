#include "services/training/follower.h"

#include <filesystem>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/owners.h"
#include "api/spec/study_shape.h"
#include "api/store/list.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"
#include "google/cloud/aiplatform/v1/training_pipeline.pb.h"
#include "services/models/versions.h"
#include "services/tuning/all_jobs.h"
#include "services/tuning/records.h"

namespace shunter::training {
namespace {

using Pipeline = vertex::TrainingPipeline;
using google::longrunning::Operation;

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

bool IsFinal(vertex::PipelineState state) {
  return state == vertex::PIPELINE_STATE_SUCCEEDED || state == vertex::PIPELINE_STATE_FAILED ||
         state == vertex::PIPELINE_STATE_CANCELLED;
}

// It has the pipeline's id, so that it is begun once.
std::string UploadOperationOf(const Pipeline& pipeline) {
  return Format("{}/operations/{}", resource::ParentNameOf(pipeline.name()),
                BaseName(pipeline.name()));
}

// A pipeline whose job has succeeded runs on until its model's files are copied.
void FollowUpload(const store::Snapshot& snapshot, const Status& refusal, Pipeline& pipeline) {
  const StatusOr<Operation> upload = snapshot.Get<Operation>(UploadOperationOf(pipeline));
  const Status outcome = upload.ok() ? operations::OutcomeOf(*upload) : refusal;
  if (!outcome.ok()) return Fail(outcome, pipeline);
  vertex::UploadModelResponse response;
  if (!upload.ok() || !upload->response().UnpackTo(&response))
    return pipeline.set_state(vertex::PIPELINE_STATE_RUNNING);
  const StatusOr<vertex::Model> version =
      models::GetModel(snapshot, Format("{}@{}", response.model(), response.model_version_id()));
  if (!version.ok()) return Fail(version.status(), pipeline);
  *pipeline.mutable_model_to_upload() = *version;
}

// `refusal` is why the upload of its model could not begin, if it could not.
Status Advance(const store::Snapshot& snapshot, const Status& refusal, Pipeline& pipeline) {
  const StatusOr<spec::AnyJob> job = tuning::GetBareJob(snapshot, BackingJobOf(pipeline));
  if (absl::IsNotFound(job.status())) {
    Fail(NotFound("Its job was deleted before its end was seen."), pipeline);
    return OkStatus();
  }
  RETURN_IF_ERROR(job.status());
  const vertex::CustomJob& work = job->common;
  pipeline.set_state(StateFor(work.state()));
  if (work.has_start_time()) *pipeline.mutable_start_time() = work.start_time();
  if (work.has_error()) *pipeline.mutable_error() = work.error();
  if (work.state() == vertex::JOB_STATE_SUCCEEDED && pipeline.has_model_to_upload())
    FollowUpload(snapshot, refusal, pipeline);
  return OkStatus();
}

StatusOr<Strings> LivePipelines(store::Store& store) {
  Strings live;
  RETURN_IF_ERROR(
      store::FindLive<Pipeline>(store, store::Everywhere(kPipelines), std::not_fn(HasEnded), live));
  return live;
}

class LivePipeline final : public Controller::Resource {
 public:
  LivePipeline(const Follower* follower, std::string name, jobs::JobEvents::Subscription on_job,
               operations::Events::Subscription on_upload)
      : follower_(follower),
        name_(std::move(name)),
        on_job_(std::move(on_job)),
        on_upload_(std::move(on_upload)) {}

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
  operations::Events::Subscription on_upload_;
};

}  // namespace

std::string BackingJobOf(const Pipeline& pipeline) {
  const auto& fields = pipeline.training_task_metadata().struct_value().fields();
  return fields.empty() ? "" : fields.begin()->second.string_value();
}

bool HasEnded(const Pipeline& pipeline) { return pipeline.has_end_time(); }

vertex::UploadModelRequest UploadOf(const std::string& parent, const Pipeline& pipeline) {
  vertex::UploadModelRequest request;
  request.set_parent(parent);
  request.set_parent_model(pipeline.parent_model());
  request.set_model_id(pipeline.model_id());
  *request.mutable_model() = pipeline.model_to_upload();
  return request;
}

Follower::Follower(store::Store* store, const jobs::JobPaths* paths, jobs::JobEvents* events,
                   models::Registry* registry, operations::Events* operation_events)
    : store_(store),
      paths_(paths),
      events_(events),
      registry_(registry),
      operation_events_(operation_events),
      controller_({.scan = [store] { return LivePipelines(*store); },
                   .load = std::bind_front(&Follower::Load, this)}) {}

Controller::Loaded Follower::Load(const std::string& name, const Controller::Waker& wake) const {
  const StatusOr<Pipeline> pipeline = store_->Get<Pipeline>(name);
  if (absl::IsNotFound(pipeline.status())) return nullptr;
  RETURN_IF_ERROR(pipeline.status());
  return std::make_unique<LivePipeline>(
      this, name, events_->OnJob(BackingJobOf(*pipeline), [wake](const auto&) { wake(); }),
      operation_events_->OnDone(UploadOperationOf(*pipeline), wake));
}

Status Follower::Settle(const std::string& name, Pipeline& pipeline) const {
  vertex::PipelineState due = vertex::PIPELINE_STATE_FAILED;
  RETURN_IF_ERROR(store_->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(pipeline, snapshot.Get<Pipeline>(name));
    if (const auto job = tuning::GetBareJob(snapshot, BackingJobOf(pipeline)); job.ok())
      due = StateFor(job->common.state());
    return OkStatus();
  }));
  if (HasEnded(pipeline) || due == pipeline.state()) return OkStatus();
  const bool has_model = due == vertex::PIPELINE_STATE_SUCCEEDED && pipeline.has_model_to_upload();
  Status refusal = has_model ? Register(pipeline) : OkStatus();
  // A refusal of a member's rights is the pipeline's too.
  if (store::AffectsWholeStore(refusal) && !absl::IsPermissionDenied(refusal)) return refusal;
  return store_->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(pipeline, transaction.Get<Pipeline>(name));
    if (HasEnded(pipeline)) return OkStatus();
    const vertex::PipelineState before = pipeline.state();
    RETURN_IF_ERROR(Advance(transaction, refusal, pipeline));
    if (pipeline.state() == before) return OkStatus();
    *pipeline.mutable_update_time() = resource::ToTimestamp(NowNanos());
    if (IsFinal(pipeline.state())) *pipeline.mutable_end_time() = pipeline.update_time();
    return transaction.Put(pipeline);
  });
}

Status Follower::Register(const Pipeline& pipeline) const {
  if (store_->Get<Operation>(UploadOperationOf(pipeline)).ok()) return OkStatus();
  ASSIGN_OR_RETURN(const spec::AnyJob job, store_->ReadFor([&](const store::Snapshot& snapshot) {
    return tuning::GetWholeJob(snapshot, BackingJobOf(pipeline));
  }));
  vertex::UploadModelRequest request = UploadOf(resource::ParentNameOf(pipeline.name()), pipeline);
  std::string& folder = *request.mutable_model()->mutable_artifact_uri();
  if (folder.empty()) folder = ModelFolderOf(job);
  if (!HoldsAFile(paths_->FolderOfUri(folder))) {
    return FailedPrecondition(
        "The job succeeded, but there is no model to register: {} holds no file. Save the model in "
        "AIP_MODEL_DIR, or leave out modelToUpload.",
        folder);
  }
  ASSIGN_OR_RETURN(const Operation upload,
                   registry_->Upload({.member = spec::OwnerOf(job.common)}, request,
                                     {.training_pipeline = pipeline.name(),
                                      .operation_id = BaseName(pipeline.name())}));
  return operation_events_->AwaitBriefly(upload.name()).status();
}

}  // namespace shunter::training
