#pragma once

#include "services/models/endpoints/deployments.h"
#include "services/models/endpoints/endpoint_service.h"

namespace shunter::models {

// What the files of this folder share.
struct EndpointParts : EndpointService::Parts {
  EndpointParts(const EndpointService::Parts& given, int64_t last_held)
      : Parts(given),
        deployments({.store = store,
                     .jobs = jobs,
                     .reconciler = reconciler,
                     .job_events = events,
                     .dispatcher = &dispatcher,
                     .operation_events = operation_events},
                    last_held) {}

  Dispatcher dispatcher;
  Deployments deployments;
};

void AddEndpointMethods(EndpointParts* parts, rpc::MethodTable& methods);
void AddDeployMethods(EndpointParts* parts, rpc::MethodTable& methods);
void AddPredictMethods(EndpointParts* parts, rpc::MethodTable& methods);

// As EndpointService's functions of these names.
StatusOr<google::longrunning::Operation> Undeploy(EndpointParts& parts, const rpc::Caller& caller,
                                                  const vertex::UndeployModelRequest& request,
                                                  const operations::AlsoStore& also = nullptr);
Status CancelDeploying(EndpointParts& parts, const std::string& operation);

inline std::string EndpointMethod(std::string_view name) {
  return Format("google.cloud.aiplatform.v1.EndpointService/{}", name);
}

struct ServerAnswer {
  Deployment deployment;
  int status = 0;
  StringMap headers;
  std::string body;
};

// Sends a request to one of the endpoint's models, as its traffic is split.
StatusOr<ServerAnswer> Forward(EndpointParts& parts, const rpc::Caller& caller,
                               const std::string& endpoint, StringMap headers,
                               std::string_view body);

}  // namespace shunter::models
