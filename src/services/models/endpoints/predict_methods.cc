// PredictionService, and the way of a request to a model's server.

#include <absl/strings/ascii.h>

#include "api/resource/fields.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "google/cloud/aiplatform/v1/prediction_service.pb.h"
#include "node/serving/json_text.h"
#include "services/models/endpoints/endpoint_parts.h"
#include "services/models/endpoints/traffic.h"
#include "services/storage/bucket_access.h"

namespace shunter::models {
namespace {

StatusOr<Deployment> PickDeployment(const store::Snapshot& snapshot, const std::string& name) {
  ASSIGN_OR_RETURN(const auto endpoint, Endpoints().Get<vertex::Endpoint>(snapshot, name));
  const std::string id = PickByTraffic(endpoint.traffic_split(), RandomNumber());
  if (id.empty()) {
    return FailedPrecondition(
        "The endpoint {} has no model that gets traffic. {}", endpoint.name(),
        endpoint.deployed_models().empty() ? "Deploy one." : "Set its trafficSplit.");
  }
  ASSIGN_OR_RETURN(Deployment deployment, FindDeployment(snapshot, endpoint.name(), id));
  RETURN_IF_ERROR(CheckJobLives(snapshot, deployment));
  return deployment;
}

std::string StartOf(std::string_view body) {
  constexpr size_t kLongestExcerpt = 1500;
  return ToUtf8(Trim(body.substr(0, kLongestExcerpt)));
}

Status CheckAccepted(const ServerAnswer& answer) {
  if (answer.status / 100 == 2) return OkStatus();
  static const std::map<int, StatusCode> kCodes = {{429, StatusCode::kResourceExhausted},
                                                   {502, StatusCode::kUnavailable},
                                                   {503, StatusCode::kUnavailable},
                                                   {504, StatusCode::kDeadlineExceeded}};
  const StatusCode otherwise =
      answer.status / 100 == 4 ? StatusCode::kInvalidArgument : StatusCode::kInternal;
  return {kCodes.contains(answer.status) ? kCodes.at(answer.status) : otherwise,
          Format("The model's server answered {}: {}", answer.status, StartOf(answer.body))};
}

StatusOr<vertex::PredictResponse> ResponseIn(const std::string& body) {
  std::vector<serving::JsonItem> fields = serving::ItemsOf(serving::CompactJson(body).value_or(""));
  std::erase_if(fields, [](const serving::JsonItem& field) {
    return field.key != "predictions" && field.key != "metadata";
  });
  vertex::PredictResponse response;
  const bool has_list = std::ranges::any_of(fields, [](const serving::JsonItem& field) {
    return field.key == "predictions" && field.value.starts_with('[');
  });
  if (!has_list) {
    return Internal(R"(The answer of the model's server is not {{"predictions": [...]}}; )"
                    "rawPredict passes on any other. It is: {}",
                    StartOf(body));
  }
  // Read as one value, since the library drops the nulls of a list and flattens lists in it.
  google::protobuf::Struct values;
  const Status read = resource::FromJson(serving::QuoteNonFinite(serving::ObjectOf(fields)), values,
                                         resource::UnknownFields::kIgnore);
  if (!read.ok()) return Internal("The model's answer cannot be passed on. {}", MessageOf(read));
  auto& parts = *values.mutable_fields();
  response.mutable_predictions()->Swap(parts["predictions"].mutable_list_value()->mutable_values());
  if (parts.contains("metadata")) *response.mutable_metadata() = parts["metadata"];
  return response;
}

StatusOr<vertex::PredictResponse> Predict(EndpointParts* parts, const rpc::Caller& caller,
                                          const vertex::PredictRequest& request) {
  if (request.instances().empty()) return InvalidArgument("instances is empty. Give at least one.");
  vertex::PredictRequest passed;
  *passed.mutable_instances() = request.instances();
  // The SDK sends null for no parameters.
  if (request.has_parameters() && !request.parameters().has_null_value())
    *passed.mutable_parameters() = request.parameters();
  ASSIGN_OR_RETURN(const ServerAnswer answer,
                   Forward(*parts, caller, request.endpoint(),
                           {{"content-type", "application/json"}}, resource::ToJson(passed)));
  RETURN_IF_ERROR(CheckAccepted(answer));
  ASSIGN_OR_RETURN(vertex::PredictResponse response, ResponseIn(answer.body));
  const vertex::DeployedModel& deployed = answer.deployment.deployed_model();
  response.set_deployed_model_id(deployed.id());
  response.set_model(deployed.model());
  response.set_model_version_id(deployed.model_version_id());
  response.set_model_display_name(answer.deployment.model_display_name());
  return response;
}

StatusOr<google::api::HttpBody> RawPredict(EndpointParts* parts, const rpc::Caller& caller,
                                           const vertex::RawPredictRequest& request) {
  const std::string& type = request.http_body().content_type();
  if (std::ranges::any_of(type, absl::ascii_iscntrl))
    return InvalidArgument("{} is not a content type.", Quoted(type));
  ASSIGN_OR_RETURN(ServerAnswer answer,
                   Forward(*parts, caller, request.endpoint(),
                           {{"content-type", type.empty() ? "application/json" : type}},
                           request.http_body().data()));
  RETURN_IF_ERROR(CheckAccepted(answer));
  google::api::HttpBody body;
  body.set_content_type(Lookup(answer.headers, "content-type"));
  body.set_data(std::move(answer.body));
  return body;
}

}  // namespace

StatusOr<ServerAnswer> Forward(EndpointParts& parts, const rpc::Caller& caller,
                               const std::string& endpoint, StringMap headers,
                               std::string_view body) {
  ASSIGN_OR_RETURN(Deployment deployment, parts.store->ReadFor([&](const auto& snapshot) {
    return PickDeployment(snapshot, endpoint);
  }));
  RETURN_IF_ERROR(storage::AuthorizeUse(
      *parts.buckets, caller, storage::BucketOfUri(deployment.files()), storage::Use::kRead));
  StatusOr<serving::Call> answer = parts.dispatcher.Send(
      deployment.job(), {.headers = std::move(headers), .body = Base64Encode(body)},
      kLongestPrediction);
  if (!answer.ok()) {
    return Status(answer.status().code(),
                  Format("{} `shunter jobs logs {}` shows its log.", MessageOf(answer.status()),
                         BaseName(deployment.job())));
  }
  const bool is_status = answer->status >= 200 && answer->status < 600;
  return ServerAnswer{.deployment = std::move(deployment),
                      .status = is_status ? answer->status : 502,
                      .headers = std::move(answer->headers),
                      .body = Base64Decode(answer->body).value_or("")};
}

void AddPredictMethods(EndpointParts* parts, rpc::MethodTable& methods) {
  methods.Add<vertex::PredictRequest>("google.cloud.aiplatform.v1.PredictionService/Predict",
                                      std::bind_front(Predict, parts));
  methods.Add<vertex::RawPredictRequest>("google.cloud.aiplatform.v1.PredictionService/RawPredict",
                                         std::bind_front(RawPredict, parts));
}

}  // namespace shunter::models
