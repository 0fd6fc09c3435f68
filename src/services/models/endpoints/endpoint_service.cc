#include "services/models/endpoints/endpoint_service.h"

#include "api/rpc/path_template.h"
#include "services/jobs/calling_job.h"
#include "services/models/endpoints/endpoint_parts.h"

namespace shunter::models {
namespace {

// The endpoint's name, or "" if the request is for something else.
std::string RawPredictTarget(const http::Request& request) {
  static const rpc::PathTemplate kPath(
      "/{version}/{name=projects/*/locations/*/endpoints/*}:rawPredict");
  if (request.method != "POST" || !request.path.ends_with(":rawPredict")) return "";
  const StringMap parts = kPath.Match(request.path).value_or(StringMap());
  const std::string version = Lookup(parts, "version");
  return version == "v1" || version == "v1beta1" ? Lookup(parts, "name") : "";
}

// Credentials and what concerns one connection stay behind.
StringMap HeadersToPass(StringMap headers) {
  std::erase_if(headers, [](const auto& header) {
    const std::string& name = header.first;
    if (name.starts_with("x-goog") || name.starts_with("x-shunter")) return true;
    return !name.starts_with("x-") && name != "content-type" && name != "accept";
  });
  return headers;
}

}  // namespace

EndpointService::EndpointService(Parts parts, int64_t last_held)
    : parts_(std::make_unique<EndpointParts>(parts, last_held)) {}

EndpointService::~EndpointService() = default;

void EndpointService::Start() { parts_->deployments.Start(); }

size_t EndpointService::DeploymentCount() const { return parts_->deployments.Count(); }

Nanos EndpointService::StalledFor() const { return parts_->deployments.StalledFor(); }

void EndpointService::AddMethods(rpc::MethodTable& methods) {
  AddEndpointMethods(parts_.get(), methods);
  AddDeployMethods(parts_.get(), methods);
  AddPredictMethods(parts_.get(), methods);
}

StatusOr<google::longrunning::Operation> EndpointService::Undeploy(
    const rpc::Caller& caller, const vertex::UndeployModelRequest& request,
    const operations::AlsoStore& also) {
  return models::Undeploy(*parts_, caller, request, also);
}

Status EndpointService::CancelDeploying(const std::string& operation) {
  return models::CancelDeploying(*parts_, operation);
}

bool EndpointService::IsRawPredict(const http::Request& request) {
  return !RawPredictTarget(request).empty();
}

StatusOr<http::Response> EndpointService::RawPredict(const rpc::Caller& caller,
                                                     const http::Request& request) {
  ASSIGN_OR_RETURN(const std::string body, request.body->ReadAll(http::kLargestRequest));
  ASSIGN_OR_RETURN(ServerAnswer answer, Forward(*parts_, caller, RawPredictTarget(request),
                                                HeadersToPass(request.headers), body));
  const vertex::DeployedModel& deployed = answer.deployment.deployed_model();
  http::Response response{
      .status = answer.status,
      .headers = {{"X-Vertex-AI-Endpoint-Id", BaseName(answer.deployment.endpoint())},
                  {"X-Vertex-AI-Deployed-Model-Id", deployed.id()},
                  {"X-Vertex-AI-Model", deployed.model()},
                  {"X-Vertex-AI-Model-Version-Id", deployed.model_version_id()}},
      .body = std::move(answer.body)};
  // The server is its owner's code, which must not pass for a page of the console.
  response.headers.emplace_back("Content-Security-Policy", "sandbox");
  for (const auto& [name, value] : HeadersToPass(std::move(answer.headers))) {
    if (!name.starts_with("x-vertex-ai-") &&
        (name + value).find_first_of("\r\n") == std::string::npos)
      response.headers.emplace_back(name, value);
  }
  return response;
}

bool EndpointService::IsFromReplica(const http::Request& request) {
  return request.method == "POST" && request.path == serving::kCallsPath;
}

StatusOr<http::Response> EndpointService::AnswerReplica(const rpc::Caller& caller,
                                                        const http::Request& request) {
  ASSIGN_OR_RETURN(const auto deployments, parts_->store->ReadFor([](const auto& snapshot) {
    return snapshot.template All<Deployment>(kDeployments);
  }));
  const auto deployment = std::ranges::find_if(deployments, [&](const Deployment& one) {
    return jobs::IsJob(caller) && BaseName(one.job()) == BaseName(caller.shell);
  });
  if (deployment == deployments.end())
    return Unauthenticated("This is not the job of a deployed model. Deploy the model instead.");
  ASSIGN_OR_RETURN(const std::string body, request.body->ReadAll(2 * serving::kLargestAnswer));
  ASSIGN_OR_RETURN(const auto report, ParseJsonAs<serving::Report>(body));
  if (parts_->dispatcher.Note(deployment->job(), report))
    parts_->deployments.Reconcile(deployment->name());
  return http::JsonResponse(report.wants_call ? parts_->dispatcher.Take(deployment->job(), report)
                                              : serving::Call());
}

}  // namespace shunter::models
