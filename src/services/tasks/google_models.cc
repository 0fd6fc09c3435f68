#include "services/tasks/google_models.h"

#include "api/resource/fields.h"
#include "google/cloud/aiplatform/v1/batch_prediction_job.pb.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"
#include "services/models/batch/batch_service.h"
#include "services/models/registry.h"
#include "services/models/versions.h"
#include "services/tasks/task_job.h"

namespace shunter::tasks {

Status StartUpload(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(Json payload, call.Payload());
  if (const Json unmanaged = call.UnmanagedModel(); !unmanaged.is_null()) payload.update(unmanaged);
  payload.erase("pipeline_job");
  vertex::UploadModelRequest request;
  request.set_parent(call.Parent());
  const std::string parent_model = Lookup(call.flags, "--parent_model_name");
  request.set_parent_model(std::string(Cut(parent_model, "@").first));
  RETURN_IF_ERROR(ReadPayload(WithoutEmptyFields(payload), *request.mutable_model()));
  AddLabels(*call.run, *call.task, *request.mutable_model()->mutable_labels());
  return call.parts->registry
      ->Upload(call.run->caller, request,
               {.pipeline_job = call.run->facts.job_resource_name, .also = also})
      .status();
}

Status StartGetModel(const LauncherCall& call, const AlsoStore& also) {
  vertex::GetModelRequest request;
  request.set_name(Format("{}/models/{}", call.Parent(), Lookup(call.flags, "--model_name")));
  ASSIGN_OR_RETURN(const auto model, call.Invoke<vertex::Model>("ModelService/GetModel", request));
  vertex::UploadModelResponse found;
  found.set_model(std::string(Cut(model.name(), "@").first));
  found.set_model_version_id(model.version_id());
  return RecordAsDone(call, found, also);
}

StatusOr<Json> ModelOutput(const Parts& parts, const std::string& child) {
  ASSIGN_OR_RETURN(const auto operation, parts.store->Get<Operation>(child));
  vertex::UploadModelResponse version;
  operation.response().UnpackTo(&version);
  const std::string name = Format("{}@{}", version.model(), version.model_version_id());
  return Json{{"artifacts", {{"model", ResourceArtifact(name)}}}};
}

Status StartDeleteModel(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(const Json payload, call.Payload());
  const std::string version = JsonString(payload, "model");
  vertex::DeleteModelRequest request;
  request.set_name(std::string(Cut(version, "@").first));
  return DeleteOnce(call, "ModelService/DeleteModel", request, also);
}

Status StartExport(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(const Json payload, call.Payload());
  vertex::ExportModelRequest request;
  RETURN_IF_ERROR(ReadPayload(WithoutEmptyFields(payload), request));
  return call.parts->registry->Export(call.run->caller, request, also).status();
}

StatusOr<Json> ExportOutput(const Parts& parts, const std::string& child) {
  ASSIGN_OR_RETURN(const auto operation, parts.store->Get<Operation>(child));
  vertex::ExportModelOperationMetadata metadata;
  operation.metadata().UnpackTo(&metadata);
  ASSIGN_OR_RETURN(const Json info, ParseJsonObject(resource::ToJson(metadata.output_info())));
  return Json{{"parameterValues", {{"output_info", info}}}};
}

Status StartBatchPrediction(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(Json given, call.Payload());
  given["unmanaged_container_model"] = call.UnmanagedModel();
  Json payload = WithoutEmptyFields(given);
  // These are the user's own, so a zero among them means something.
  if (const Json& parameters = JsonField(given, "model_parameters"); !parameters.empty())
    payload["model_parameters"] = parameters;
  vertex::BatchPredictionJob job;
  RETURN_IF_ERROR(ReadPayload(payload, job));
  AddLabels(*call.run, *call.task, *job.mutable_labels());
  const auto store = [&](store::Transaction& transaction, const vertex::CustomJob& made) {
    return also(transaction, models::BatchJobNameOf(made.name()));
  };
  return call.parts->batch_predictions->Create(call.run->caller, call.Parent(), job, store)
      .status();
}

StatusOr<Json> BatchPredictionOutput(const Parts& parts, const std::string& child) {
  ASSIGN_OR_RETURN(const vertex::BatchPredictionJob job, parts.batch_predictions->Get(child));
  const std::string& folder = job.output_info().gcs_output_directory();
  const Json metadata = {
      {"gcsOutputDirectory", folder}, {"bigqueryOutputDataset", ""}, {"bigqueryOutputTable", ""}};
  Json artifacts = {{"batchpredictionjob", ResourceArtifact(child, metadata)}};
  artifacts["gcs_output_directory"]["artifacts"][0]["uri"] = folder;
  return Json{{"artifacts", artifacts}};
}

}  // namespace shunter::tasks
