// Making, reading, changing and deleting endpoints.

#include "api/operations/refusal.h"
#include "api/spec/check_job.h"
#include "google/cloud/aiplatform/v1/endpoint_service.pb.h"
#include "services/models/endpoints/endpoint_parts.h"
#include "services/models/endpoints/traffic.h"
#include "services/models/model_methods.h"

namespace shunter::models {
namespace {

Status CheckEndpoint(const vertex::Endpoint& endpoint) {
  spec::Diagnostics diagnostics;
  const spec::Site site(&diagnostics, "endpoint");
  spec::CheckDisplayName(endpoint.display_name(), site.Field("displayName"));
  spec::CheckLabels(endpoint.labels(), site.Field("labels"));
  if (!endpoint.network().empty() ||
      endpoint.private_service_connect_config().enable_private_service_connect())
    site.Error("is private, which needs a network of Google's. Make an ordinary one.");
  RETURN_IF_ERROR(operations::Refusal(diagnostics));
  return CheckSplit(endpoint, endpoint.traffic_split());
}

StatusOr<google::longrunning::Operation> CreateEndpoint(
    EndpointParts* const& parts, const vertex::CreateEndpointRequest& request) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
  if (request.endpoint_id() != ToLower(request.endpoint_id()) || request.endpoint_id().size() > 63)
    return InvalidArgument("endpointId takes up to 63 lower-case letters, digits and hyphens.");
  ASSIGN_OR_RETURN(const std::string name,
                   Endpoints().NameFor(request.parent(), request.endpoint_id()));
  vertex::Endpoint endpoint = request.endpoint();
  endpoint.clear_deployed_models();
  endpoint.clear_traffic_split();
  RETURN_IF_ERROR(CheckEndpoint(endpoint));
  // Clients call whatever host this names, and the service may certify only googleapis.com.
  endpoint.set_dedicated_endpoint_dns(
      endpoint.dedicated_endpoint_enabled() ? place.region + "-aiplatform.googleapis.com" : "");
  RETURN_IF_ERROR(parts->projects->Use(place.project).status());
  vertex::CreateEndpointOperationMetadata metadata;
  *metadata.mutable_generic_metadata() = operations::MetadataNow();
  return parts->store->WriteFor<google::longrunning::Operation>(
      [&](store::Transaction& transaction) -> StatusOr<google::longrunning::Operation> {
        RETURN_IF_ERROR(Endpoints().Insert(transaction, name, endpoint));
        return operations::RecordDone(transaction, name, metadata, endpoint);
      });
}

StatusOr<vertex::Endpoint> GetEndpoint(EndpointParts* const& parts,
                                       const vertex::GetEndpointRequest& request) {
  return parts->store->ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<vertex::Endpoint> {
    ASSIGN_OR_RETURN(auto endpoint, Endpoints().Get<vertex::Endpoint>(snapshot, request.name()));
    for (vertex::DeployedModel& deployed : *endpoint.mutable_deployed_models()) {
      ASSIGN_OR_RETURN(const Deployment deployment,
                       FindDeployment(snapshot, endpoint.name(), deployed.id()));
      deployed.mutable_status()->set_available_replica_count(
          parts->dispatcher.HealthyReplicas(deployment.job()));
      deployed.mutable_status()->set_message(MessageOf(CheckJobLives(snapshot, deployment)));
    }
    return endpoint;
  });
}

StatusOr<vertex::ListEndpointsResponse> ListEndpoints(EndpointParts* const& parts,
                                                      const vertex::ListEndpointsRequest& request) {
  ASSIGN_OR_RETURN(const store::Range range, Endpoints().RangeIn(*parts->store, request.parent()));
  vertex::ListEndpointsResponse response;
  RETURN_IF_ERROR(store::List(*parts->store, range, request, response, nullptr,
                              store::Assembly::kAfterFilter, IdTerm("endpoint")));
  return response;
}

StatusOr<vertex::Endpoint> UpdateEndpoint(EndpointParts* const& parts,
                                          const vertex::UpdateEndpointRequest& request) {
  vertex::Endpoint endpoint = request.endpoint();
  RETURN_IF_ERROR(parts->store->Write([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(Endpoints().Update(transaction, request.update_mask(), endpoint));
    return CheckEndpoint(endpoint);
  }));
  return endpoint;
}

StatusOr<google::longrunning::Operation> DeleteEndpoint(
    EndpointParts* const& parts, const vertex::DeleteEndpointRequest& request) {
  ASSIGN_OR_RETURN(const std::string name, Endpoints().Canonical(request.name()));
  return operations::DeleteResources(*parts->store, name, [&](store::Transaction& transaction) {
    RETURN_IF_ERROR(transaction.Get<vertex::Endpoint>(name).status());
    ASSIGN_OR_RETURN(const auto deployments, DeploymentsOf(transaction, name));
    if (deployments.empty()) return OkStatus();
    return FailedPrecondition("The endpoint {} has the deployed model {}. Undeploy it first.", name,
                              deployments.front().deployed_model().id());
  });
}

}  // namespace

void AddEndpointMethods(EndpointParts* parts, rpc::MethodTable& methods) {
  methods.Bind(EndpointMethod("CreateEndpoint"), CreateEndpoint, parts);
  methods.Bind(EndpointMethod("GetEndpoint"), GetEndpoint, parts);
  methods.Bind(EndpointMethod("ListEndpoints"), ListEndpoints, parts);
  methods.Bind(EndpointMethod("UpdateEndpoint"), UpdateEndpoint, parts);
  methods.Bind(EndpointMethod("DeleteEndpoint"), DeleteEndpoint, parts);
}

}  // namespace shunter::models
