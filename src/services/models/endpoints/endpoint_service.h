#pragma once

#include <memory>

#include "api/operations/under_way.h"
#include "net/http/message.h"
#include "services/jobs/job_service.h"

namespace google::cloud::aiplatform::v1 {
class UndeployModelRequest;
}  // namespace google::cloud::aiplatform::v1

namespace shunter::models {

// EndpointService and PredictionService. A deployed model is a custom job that runs its server.
// Thread-safe.
class EndpointService {
 public:
  struct Parts {
    store::Store* store;
    const jobs::JobService* jobs;
    jobs::Reconciler* reconciler;
    jobs::JobEvents* events;
    projects::Projects* projects;
    const storage::Buckets* buckets;
    operations::Events* operation_events;
  };

  // It leaves the models that were deployed up to the position `last_held` in the store alone.
  EndpointService(Parts parts, int64_t last_held);
  EndpointService(const EndpointService&) = delete;
  EndpointService& operator=(const EndpointService&) = delete;
  ~EndpointService();

  void Start();
  size_t DeploymentCount() const;
  Nanos StalledFor() const;

  void AddMethods(rpc::MethodTable& methods);

  // It checks that the caller owns the endpoint.
  StatusOr<google::longrunning::Operation> Undeploy(const rpc::Caller& caller,
                                                    const vertex::UndeployModelRequest& request,
                                                    const operations::AlsoStore& also);
  // OK for an operation that is done, or is not a deployment's.
  Status CancelDeploying(const std::string& operation);

  // Over REST, rawPredict carries any body and headers, which the gateway would take for JSON.
  static bool IsRawPredict(const http::Request& request);
  StatusOr<http::Response> RawPredict(const rpc::Caller& caller, const http::Request& request);

  // Where the replicas of deployed models ask for requests. It may wait for some seconds.
  static bool IsFromReplica(const http::Request& request);
  StatusOr<http::Response> AnswerReplica(const rpc::Caller& caller, const http::Request& request);

 private:
  const std::unique_ptr<struct EndpointParts> parts_;
};

}  // namespace shunter::models
