// Putting models on endpoints, and taking them off.

#include "api/operations/operations.h"
#include "api/operations/ownership.h"
#include "api/operations/refusal.h"
#include "api/resource/beta_fields.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/crypto.h"
#include "google/cloud/aiplatform/v1/endpoint_service.pb.h"
#include "services/models/endpoints/endpoint_parts.h"
#include "services/models/endpoints/traffic.h"
#include "services/models/serving_job.h"
#include "services/models/uris.h"
#include "services/models/versions.h"

namespace shunter::models {
namespace {

using google::longrunning::Operation;

// What the request asks for, with its id, and with the version that its model stands for now.
StatusOr<vertex::DeployedModel> NewDeployedModel(const vertex::DeployModelRequest& request,
                                                 const vertex::Model& version) {
  constexpr int kRolloutOptionsNumber = 25;
  constexpr size_t kLongestDeployedId = 10;
  constexpr uint64_t kSmallestId = 1'000'000'000;
  vertex::DeployedModel deployed = request.deployed_model();
  if (deployed.id().empty())
    deployed.set_id(std::to_string(kSmallestId + (RandomNumber() % (9 * kSmallestId))));
  if (!IsDigits(deployed.id()) || deployed.id().size() > kLongestDeployedId ||
      deployed.id() == kNewcomer)
    return InvalidArgument("deployedModel.id takes 1 to 10 digits, and cannot be 0.");
  if (!deployed.shared_resources().empty())
    return Unimplemented("shunter has no deployment resource pools. Give dedicatedResources.");
  if (resource::HasBetaField(deployed, kRolloutOptionsNumber))
    return Unimplemented("shunter has no rolling deployments. Give a trafficSplit instead.");
  deployed.set_model(version.name());
  deployed.set_model_version_id(version.version_id());
  if (deployed.display_name().empty()) deployed.set_display_name(version.display_name());
  deployed.clear_status();
  *deployed.mutable_create_time() = resource::ToTimestamp(NowNanos());
  return deployed;
}

StatusOr<vertex::CustomJob> JobToServe(const EndpointParts& parts, const vertex::Endpoint& endpoint,
                                       const vertex::Model& version, const Deployment& deployment) {
  const vertex::DeployedModel& deployed = deployment.deployed_model();
  ASSIGN_OR_RETURN(
      vertex::CustomJob job,
      CustomJobFor({.parent = resource::ParentNameOf(endpoint.name()),
                    .display_name = "serve-" + deployed.display_name(),
                    .container = version.container_spec(),
                    .files = deployment.files(),
                    .machine = deployed.dedicated_resources().machine_spec(),
                    .replicas = std::max({deployed.dedicated_resources().min_replica_count(),
                                          deployed.automatic_resources().min_replica_count(), 1}),
                    .service_account = deployed.service_account(),
                    .endpoint_id = BaseName(endpoint.name()),
                    .deployed_model_id = deployed.id(),
                    .plan = {.request_limit = kLongestPrediction}},
                   parts.jobs->TheMachine()));
  (*job.mutable_labels())[std::string(kEndpointLabel)] = BaseName(endpoint.name());
  return job;
}

Status CheckRoomFor(const store::Snapshot& snapshot, const Deployment& deployment) {
  const std::string& id = deployment.deployed_model().id();
  ASSIGN_OR_RETURN(const auto endpoint, snapshot.Get<vertex::Endpoint>(deployment.endpoint()));
  if (FindDeployment(snapshot, endpoint.name(), id).ok())
    return AlreadyExists("The endpoint {} already has a deployed model {}.", endpoint.name(), id);
  return CheckSplit(endpoint, deployment.traffic_split(), id);
}

StatusOr<Operation> Deploy(EndpointParts* parts, const rpc::Caller& caller,
                           const vertex::DeployModelRequest& request) {
  RETURN_IF_ERROR(operations::CheckSize(request));
  vertex::Endpoint endpoint;
  vertex::Model version;
  Deployment deployment;
  RETURN_IF_ERROR(parts->store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(endpoint, Endpoints().Get<vertex::Endpoint>(snapshot, request.endpoint()));
    ASSIGN_OR_RETURN(version, GetModel(snapshot, request.deployed_model().model()));
    ASSIGN_OR_RETURN(*deployment.mutable_files(), FilesOf(snapshot, version));
    return OkStatus();
  }));
  // The job reads them, with a member's rights even if an administrator's.
  if (!deployment.files().empty()) {
    RETURN_IF_ERROR(CheckUri(*parts->buckets, {.member = caller.member}, "The model's folder",
                             deployment.files(), storage::Use::kRead));
  }
  ASSIGN_OR_RETURN(*deployment.mutable_deployed_model(), NewDeployedModel(request, version));
  deployment.set_endpoint(endpoint.name());
  *deployment.mutable_traffic_split() = request.traffic_split();
  deployment.set_operation(Format("{}/operations/{}", endpoint.name(), resource::NewId()));
  deployment.set_member(caller.member);
  deployment.set_shell(caller.shell);
  deployment.set_model_display_name(version.display_name());
  ASSIGN_OR_RETURN(const vertex::CustomJob job, JobToServe(*parts, endpoint, version, deployment));

  const auto store_deployment = [&](store::Transaction& transaction,
                                    const vertex::CustomJob& made) {
    RETURN_IF_ERROR(CheckRoomFor(transaction, deployment));
    deployment.set_name(JoinPath(kDeployments, BaseName(made.name())));
    deployment.set_job(made.name());
    RETURN_IF_ERROR(AddDeployment(transaction, deployment));
    vertex::DeployModelOperationMetadata metadata;
    *metadata.mutable_generic_metadata() = operations::MetadataNow();
    return operations::Begin(transaction, deployment.operation(), metadata).status();
  };
  RETURN_IF_ERROR(
      parts->jobs->Create(caller, resource::ParentNameOf(endpoint.name()), job, store_deployment)
          .status());
  parts->deployments.Reconcile(deployment.name());
  return parts->operation_events->AwaitBriefly(deployment.operation());
}

Status TakeOff(const vertex::UndeployModelRequest& request, vertex::Endpoint& endpoint) {
  const std::string& id = request.deployed_model_id();
  TrafficSplit split =
      request.traffic_split().empty() ? endpoint.traffic_split() : request.traffic_split();
  auto& models = *endpoint.mutable_deployed_models();
  const auto left = std::ranges::remove(models, id, &vertex::DeployedModel::id);
  models.erase(left.begin(), left.end());
  // The last model's traffic has nowhere to go.
  if (split[id] > 0 && !models.empty()) {
    return FailedPrecondition(
        "The deployed model {} has {}% of the traffic. Give that to the others in trafficSplit.",
        id, split[id]);
  }
  split.erase(id);
  *endpoint.mutable_traffic_split() = split;
  return CheckSplit(endpoint, split);
}

}  // namespace

StatusOr<Operation> Undeploy(EndpointParts& parts, const rpc::Caller& caller,
                             const vertex::UndeployModelRequest& request,
                             const operations::AlsoStore& also) {
  Deployment deployment;
  Operation operation;
  RETURN_IF_ERROR(parts.store->WriteUrgently([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(auto endpoint,
                     Endpoints().Get<vertex::Endpoint>(transaction, request.endpoint()));
    RETURN_IF_ERROR(operations::AuthorizeOwner(transaction, caller, "change", endpoint.name()));
    ASSIGN_OR_RETURN(deployment,
                     FindDeployment(transaction, endpoint.name(), request.deployed_model_id()));
    RETURN_IF_ERROR(TakeOff(request, endpoint));
    RETURN_IF_ERROR(operations::Kind::Save(transaction, endpoint));
    RETURN_IF_ERROR(DismissDeployment(transaction, deployment,
                                      absl::CancelledError("The model was undeployed.")));
    vertex::UndeployModelOperationMetadata metadata;
    *metadata.mutable_generic_metadata() = operations::MetadataNow();
    ASSIGN_OR_RETURN(operation, operations::RecordDone(transaction, endpoint.name(), metadata,
                                                       vertex::UndeployModelResponse()));
    return also ? also(transaction, operation.name()) : OkStatus();
  }));
  parts.deployments.Reconcile(deployment.name());
  return operation;
}

Status CancelDeploying(EndpointParts& parts, const std::string& operation) {
  std::string cancelled;
  RETURN_IF_ERROR(parts.store->WriteUrgently([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(const auto all, DeploymentsOf(transaction, resource::ParentNameOf(operation)));
    const auto found = std::ranges::find(all, operation, &Deployment::operation);
    if (found == all.end() || found->phase() != Deployment::STARTING) return OkStatus();
    cancelled = found->name();
    return DismissDeployment(transaction, *found,
                             absl::CancelledError("The operation was cancelled."));
  }));
  if (!cancelled.empty()) parts.deployments.Reconcile(cancelled);
  return OkStatus();
}

void AddDeployMethods(EndpointParts* parts, rpc::MethodTable& methods) {
  methods.Add<vertex::DeployModelRequest>(EndpointMethod("DeployModel"),
                                          std::bind_front(Deploy, parts));
  methods.Add<vertex::UndeployModelRequest>(
      EndpointMethod("UndeployModel"), [parts](const rpc::Caller& caller, const auto& request) {
        return Undeploy(*parts, caller, request);
      });
}

}  // namespace shunter::models
