#include "services/training/pipeline_service.h"

#include "api/operations/operations.h"
#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/check_job.h"
#include "api/spec/training_task.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"
#include "google/cloud/aiplatform/v1/pipeline_service.pb.h"

namespace shunter::training {
namespace {

using Pipeline = vertex::TrainingPipeline;

const operations::Kind& Pipelines() {
  static const operations::Kind kKind(Pipeline::default_instance(), {std::string(kPipelines)});
  return kKind;
}

// The inputs are read as a file's are: the SDK mixes spellings in them, and sends numbers for text.
StatusOr<spec::AnyJob> JobOf(const Parts& parts, const std::string& parent,
                             const Pipeline& pipeline) {
  spec::JobDraft draft;
  const spec::Site top(&draft.diagnostics, "");
  const spec::Node inputs =
      pipeline.training_task_inputs().has_struct_value()
          ? spec::ParseDocument(resource::ToJson(pipeline.training_task_inputs()),
                                draft.diagnostics)
                .value_or(spec::Node())
          : spec::Node();
  spec::ReadTrainingTask(pipeline.training_task_definition(), inputs, draft);
  if (pipeline.has_input_data_config()) {
    top.Field("inputDataConfig")
        .Error("needs a managed dataset, and shunter has none. Pass the data's path in args.");
  }
  RETURN_IF_ERROR(operations::Refusal(draft.diagnostics));

  vertex::CustomJob& job = draft.job.common;
  job.set_display_name(pipeline.display_name());
  *job.mutable_labels() = pipeline.labels();
  if (pipeline.has_encryption_spec()) *job.mutable_encryption_spec() = pipeline.encryption_spec();
  for (spec::Diagnostic& found : spec::CheckJob(draft.job, *parts.machines, draft.spec_field))
    draft.diagnostics.push_back(spec::Restated(std::move(found), draft.origins));
  if (pipeline.has_model_to_upload()) {
    if (pipeline.model_to_upload().artifact_uri().empty() &&
        !job.job_spec().has_base_output_directory())
      top.Field("modelToUpload").Error("needs an artifactUri, or the task a baseOutputDirectory.");
    RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
      models::CheckUpload(snapshot, UploadOf(parent, pipeline), top, top.Field("modelToUpload"));
      return OkStatus();
    }));
  }
  RETURN_IF_ERROR(operations::Refusal(draft.diagnostics));
  if (!draft.job.tuning) job.set_display_name(spec::BackingJobName(pipeline.display_name()));
  return std::move(draft.job);
}

StatusOr<Pipeline> Create(const Parts& parts, const rpc::Caller& caller,
                          const vertex::CreateTrainingPipelineRequest& request) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
  Pipeline pipeline = request.training_pipeline();
  RETURN_IF_ERROR(operations::CheckSize(pipeline));
  ASSIGN_OR_RETURN(const spec::AnyJob job, JobOf(parts, place.Parent(), pipeline));

  // One that was read back can be sent again.
  pipeline.clear_training_task_metadata();
  pipeline.clear_error();
  pipeline.clear_start_time();
  pipeline.clear_end_time();
  if (pipeline.has_model_to_upload()) pipeline.mutable_model_to_upload()->clear_name();
  pipeline.set_name(Format("{}/{}/{}", place.Parent(), kPipelines, resource::NewId()));
  pipeline.set_state(vertex::PIPELINE_STATE_PENDING);
  *pipeline.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *pipeline.mutable_update_time() = pipeline.create_time();
  const auto store_pipeline = [&](store::Transaction& transaction, const vertex::CustomJob& made) {
    auto& metadata = *pipeline.mutable_training_task_metadata()->mutable_struct_value();
    (*metadata.mutable_fields())[spec::BackingJobKey(job)].set_string_value(made.name());
    return transaction.Put(pipeline);
  };
  RETURN_IF_ERROR(parts.jobs->Create(caller, request.parent(), job, store_pipeline).status());
  parts.follower->Adopt(pipeline.name());
  return pipeline;
}

StatusOr<Pipeline> Get(const Parts& parts, const std::string& name) {
  ASSIGN_OR_RETURN(const std::string stored, Pipelines().Canonical(name));
  Pipeline pipeline;
  RETURN_IF_ERROR(parts.follower->Settle(stored, pipeline));
  return pipeline;
}

StatusOr<google::protobuf::Empty> Cancel(const Parts& parts, const rpc::Caller& caller,
                                         const std::string& name) {
  ASSIGN_OR_RETURN(const Pipeline pipeline, Get(parts, name));
  if (!HasEnded(pipeline)) RETURN_IF_ERROR(parts.jobs->Cancel(caller, BackingJobOf(pipeline)));
  return google::protobuf::Empty();
}

// Its job and its model stay.
StatusOr<google::longrunning::Operation> Delete(const Parts& parts, const std::string& name) {
  ASSIGN_OR_RETURN(const Pipeline pipeline, Get(parts, name));
  if (HasEnded(pipeline)) return operations::DeleteResources(*parts.store, pipeline.name());
  return FailedPrecondition(
      "The pipeline {} is {}. Cancel it and wait for its end before deleting it.", pipeline.name(),
      vertex::PipelineState_Name(pipeline.state()));
}

}  // namespace

void AddMethods(const Parts& parts, rpc::MethodTable& methods) {
  const auto method = [](std::string_view verb, std::string_view plural = "") {
    return Format("google.cloud.aiplatform.v1.PipelineService/{}TrainingPipeline{}", verb, plural);
  };
  methods.Add<vertex::CreateTrainingPipelineRequest>(method("Create"),
                                                     std::bind_front(Create, parts));
  methods.Add<vertex::GetTrainingPipelineRequest>(
      method("Get"),
      [parts](const rpc::Caller&, const auto& request) { return Get(parts, request.name()); });
  Pipelines().AddList<vertex::ListTrainingPipelinesRequest, vertex::ListTrainingPipelinesResponse>(
      method("List", "s"), parts.store, methods);
  methods.Add<vertex::CancelTrainingPipelineRequest>(
      method("Cancel"), [parts](const rpc::Caller& caller, const auto& request) {
        return Cancel(parts, caller, request.name());
      });
  methods.Add<vertex::DeleteTrainingPipelineRequest>(
      method("Delete"),
      [parts](const rpc::Caller&, const auto& request) { return Delete(parts, request.name()); });
}

}  // namespace shunter::training
