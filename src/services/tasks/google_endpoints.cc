#include "services/tasks/google_endpoints.h"

#include <algorithm>

#include "base/crypto.h"
#include "google/cloud/aiplatform/v1/endpoint_service.pb.h"
#include "services/models/endpoints/deployments.h"
#include "services/models/endpoints/endpoint_service.h"
#include "services/tasks/task_job.h"

namespace shunter::tasks {
namespace {

// Nine digits that are the same whenever this task asks. These calls cannot share the pipeline's
// commit, so one that is repeated after a crash must find what it has made.
std::string IdFor(const LauncherCall& call) {
  constexpr uint64_t kSmallest = 100'000'000;
  const std::string hash = Sha256(Format("{} {}", call.run->facts.job_uuid, call.task->id));
  return std::to_string(kSmallest +
                        (std::stoull(hash.substr(0, 12), nullptr, 16) % (9 * kSmallest)));
}

StatusOr<vertex::Endpoint> EndpointNamed(const LauncherCall& call, const std::string& name) {
  vertex::GetEndpointRequest request;
  request.set_name(name);
  return call.Invoke<vertex::Endpoint>("EndpointService/GetEndpoint", request);
}

}  // namespace

Status StartCreateEndpoint(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(const Json payload, call.Payload());
  vertex::CreateEndpointRequest request;
  request.set_parent(call.Parent());
  request.set_endpoint_id(IdFor(call));
  RETURN_IF_ERROR(ReadPayload(WithoutEmptyFields(payload), *request.mutable_endpoint()));
  AddLabels(*call.run, *call.task, *request.mutable_endpoint()->mutable_labels());
  const Status made = call.Invoke<Operation>("EndpointService/CreateEndpoint", request).status();
  if (!absl::IsAlreadyExists(made)) RETURN_IF_ERROR(made);
  ASSIGN_OR_RETURN(
      const vertex::Endpoint endpoint,
      EndpointNamed(call, Format("{}/endpoints/{}", request.parent(), request.endpoint_id())));
  return RecordAsDone(call, endpoint, also);
}

StatusOr<Json> EndpointOutput(const Parts& parts, const std::string& child) {
  ASSIGN_OR_RETURN(const auto operation, parts.store->Get<Operation>(child));
  vertex::Endpoint endpoint;
  operation.response().UnpackTo(&endpoint);
  return Json{{"artifacts", {{"endpoint", ResourceArtifact(endpoint.name())}}}};
}

Status StartDeploy(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(const Json payload, call.Payload());
  vertex::DeployModelRequest request;
  RETURN_IF_ERROR(ReadPayload(WithoutEmptyFields(payload), request));
  request.mutable_deployed_model()->set_id(IdFor(call));
  if (request.traffic_split().empty()) {
    // The component's default leaves the split as it is, which would give a first model no traffic.
    ASSIGN_OR_RETURN(const vertex::Endpoint endpoint, EndpointNamed(call, request.endpoint()));
    if (endpoint.traffic_split().empty()) (*request.mutable_traffic_split())["0"] = 100;
  }
  const auto operation = call.Invoke<Operation>("EndpointService/DeployModel", request);
  if (operation.ok()) return RecordChild(call, operation->name(), also);
  if (!absl::IsAlreadyExists(operation.status())) return operation.status();
  ASSIGN_OR_RETURN(const std::string endpoint, models::Endpoints().Canonical(request.endpoint()));
  ASSIGN_OR_RETURN(
      const Deployment begun, call.parts->store->ReadFor([&](const store::Snapshot& snapshot) {
        return models::FindDeployment(snapshot, endpoint, request.deployed_model().id());
      }));
  return RecordChild(call, begun.operation(), also);
}

Status StartUndeploy(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(Json payload, call.Payload());
  const std::string model = JsonString(payload, "model");
  payload.erase("model");
  vertex::UndeployModelRequest request;
  RETURN_IF_ERROR(ReadPayload(WithoutEmptyFields(payload), request));
  ASSIGN_OR_RETURN(const vertex::Endpoint endpoint, EndpointNamed(call, request.endpoint()));
  const auto deployed = std::ranges::find_if(endpoint.deployed_models(), [&](const auto& one) {
    const std::string_view name = Cut(one.model(), "@").first;
    return model == name || model == Format("{}@{}", name, one.model_version_id());
  });
  if (deployed == endpoint.deployed_models().end())
    return NotFound("The model {} is not deployed to {}.", model, endpoint.name());
  request.set_deployed_model_id(deployed->id());
  return call.parts->endpoints->Undeploy(call.run->caller, request, also).status();
}

Status StartDeleteEndpoint(const LauncherCall& call, const AlsoStore& also) {
  ASSIGN_OR_RETURN(const Json payload, call.Payload());
  vertex::DeleteEndpointRequest request;
  request.set_name(JsonString(payload, "endpoint"));
  return DeleteOnce(call, "EndpointService/DeleteEndpoint", request, also);
}

}  // namespace shunter::tasks
