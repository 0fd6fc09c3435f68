#include "api/rpc/rest_gateway.h"

#include <set>

#include "api/resource/fields.h"
#include "api/rpc/wire_forms.h"
#include "google/api/annotations.pb.h"
#include "net/http/stream.h"

namespace shunter::rpc {
namespace {

namespace pb = google::protobuf;
using google::api::HttpRule;

std::pair<std::string, std::string> MethodAndPath(const HttpRule& rule) {
  const pb::FieldDescriptor* field = HttpRule::descriptor()->FindFieldByNumber(rule.pattern_case());
  if (field == nullptr || rule.has_custom()) return {};
  return {ToUpper(field->name()), HttpRule::GetReflection()->GetString(rule, field)};
}

// Every Google API takes these, whatever the method.
bool IsSystemParameter(std::string_view name) {
  static const std::set<std::string_view> kNames = {"alt",       "fields",      "prettyPrint",
                                                    "quotaUser", "userProject", "key"};
  return name.starts_with('$') || kNames.contains(name);
}

// What parameters have given to the fields that are not lists.
using SingleValues =
    std::map<std::pair<const pb::Message*, const pb::FieldDescriptor*>, std::string>;

// `path` is dotted, as in `job.name`.
Status SetParameter(pb::Message& request, const std::string& path, const std::string& value,
                    SingleValues& given) {
  const auto [name, rest] = Cut(path, ".");
  const pb::FieldDescriptor* field = resource::FindField(request.GetDescriptor(), name);
  if (field == nullptr) {
    return InvalidArgument(
        "Unknown parameter {}.{}", Quoted(name),
        resource::DidYouMean(name, resource::FieldNames(request.GetDescriptor())));
  }
  if (field->message_type() != nullptr && !field->is_repeated()) {
    pb::Message& inner = *request.GetReflection()->MutableMessage(&request, field);
    if (auto* mask = dynamic_cast<pb::FieldMask*>(&inner); mask != nullptr && rest.empty()) {
      for (const std::string& masked : Split(value, ',')) {
        if (!masked.empty()) mask->add_paths(masked);
      }
      return OkStatus();
    }
    return SetParameter(inner, std::string(rest), value, given);
  }
  if (!field->is_repeated()) {
    const std::string& first = given.try_emplace({&request, field}, value).first->second;
    if (first != value) return http::TwoValuesError(name, first, value);
  }
  const Status set = resource::SetFromText(request, field, value);
  if (set.ok()) return OkStatus();
  return InvalidArgument("The parameter {} must be {}, not {}.", name, MessageOf(set),
                         Quoted(value));
}

Status SetParameters(pb::Message& request, const auto& parameters) {
  SingleValues given;
  for (const auto& [name, value] : parameters) {
    if (!IsSystemParameter(name)) RETURN_IF_ERROR(SetParameter(request, name, value, given));
  }
  return OkStatus();
}

// Such a method answers with a stream of one message, which in REST is a list.
bool IsStream(const std::string& method) {
  const pb::MethodDescriptor* found =
      pb::DescriptorPool::generated_pool()->FindMethodByName(ReplaceAll(method, "/", "."));
  return found != nullptr && found->server_streaming();
}

Status ReadBody(const http::Request& request, const std::string& body_field, pb::Message& message) {
  if (body_field.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const std::string body, request.body->ReadAll(http::kLargestRequest));
  if (Trim(body).empty()) return OkStatus();
  const pb::FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(body_field);
  pb::Message& target =
      field == nullptr ? message : *message.GetReflection()->MutableMessage(&message, field);
  return resource::FromJson(body, target, resource::UnknownFields::kRefuse,
                            VersionOf(request.path));
}

// A JSON list that is sent as it grows. An error is its last item, as from Google.
Status SendFeed(const MethodTable::Feed& feed, http::Stream& stream) {
  const auto send = [&](const std::string& text) {
    return stream.Write(Format("{:x}\r\n{}\r\n", text.size(), text));
  };
  const http::Response head{.headers = {{"Content-Type", "application/json; charset=UTF-8"}}};
  RETURN_IF_ERROR(stream.Write(head.HeadFor(std::nullopt)));
  RETURN_IF_ERROR(send("[\n"));
  // The token is checked only at the start, so the answer must not last for ever.
  const Nanos deadline = SteadyNanos() + kHour;
  Status end;
  while (end.ok() && SteadyNanos() < deadline) {
    const StatusOr<MethodTable::MessagePointer> message = feed();
    end = message.status();
    if (end.ok() && *message) {
      RETURN_IF_ERROR(send(resource::ToJson(**message) + ",\n"));
    } else {
      SleepFor(MethodTable::kFeedPause);
    }
  }
  end.Update(absl::DeadlineExceededError("A stream over REST ends after an hour. Open another."));
  RETURN_IF_ERROR(send(DumpJson(http::ErrorBody(end, http::HttpStatusOf(end.code()))) + "\n]\n"));
  return stream.Write("0\r\n\r\n");
}

}  // namespace

RestGateway::RestGateway(const MethodTable* methods) : methods_(methods) {
  for (const std::string& name : methods->Services()) {
    const pb::ServiceDescriptor* service =
        pb::DescriptorPool::generated_pool()->FindServiceByName(name);
    for (int i = 0; service != nullptr && i < service->method_count(); ++i) {
      const HttpRule& rule = service->method(i)->options().GetExtension(google::api::http);
      std::vector<const HttpRule*> bindings = {&rule};
      for (const HttpRule& more : rule.additional_bindings()) bindings.push_back(&more);
      for (const HttpRule* binding : bindings) {
        const auto [http_method, path] = MethodAndPath(*binding);
        AddRoute(http_method, path, Format("{}/{}", name, service->method(i)->name()),
                 binding->body());
      }
    }
  }
}

void RestGateway::AddRoute(std::string http_method, std::string_view path, std::string method,
                           std::string body_field) {
  routes_.push_back({.http_method = std::move(http_method),
                     .path = PathTemplate(path),
                     .method = std::move(method),
                     .body_field = std::move(body_field)});
}

http::Response RestGateway::Handle(const Caller& caller, const http::Request& request) const {
  StatusOr<http::Response> answer = Call(caller, request);
  if (answer.ok()) return *std::move(answer);

  const int status = http::HttpStatusOf(answer.status().code());
  Json body = http::ErrorBody(answer.status(), status);
  const Json error = Json::parse(resource::ToJson(ToProto(answer.status())), nullptr, false);
  if (error.contains("details")) body["error"]["details"] = error["details"];
  return http::JsonResponse(body, status);
}

StatusOr<http::Response> RestGateway::Call(const Caller& caller,
                                           const http::Request& request) const {
  std::string_view rest = request.path;
  const std::string path = ConsumePrefix(rest, "/v1beta1/") ? Format("/v1/{}", rest) : request.path;
  for (const Route& route : routes_) {
    if (route.http_method != request.method) continue;
    const std::optional<StringMap> variables = route.path.Match(path);
    if (!variables) continue;

    ASSIGN_OR_RETURN(const MethodTable::Method* method, methods_->Find(route.method));
    const MethodTable::MessagePointer message(method->request_prototype->New());
    RETURN_IF_ERROR(ReadBody(request, route.body_field, *message));
    RETURN_IF_ERROR(SetParameters(*message, request.parameters));
    RETURN_IF_ERROR(SetParameters(*message, *variables));
    RETURN_IF_ERROR(AdmitRequest(*message));
    if (method->open_feed) {
      ASSIGN_OR_RETURN(MethodTable::Feed feed, method->open_feed(caller, *message));
      return http::Response{.relay = std::bind_front(SendFeed, std::move(feed))};
    }
    ASSIGN_OR_RETURN(const MethodTable::MessagePointer response, method->call(caller, *message));
    const resource::ApiVersion version = VersionOf(request.path);
    PrepareResponse(*response, version);
    std::string json =
        resource::ToJson(*response, /*indented=*/request.Query("prettyPrint") != "false", version);
    return http::JsonTextResponse(IsStream(route.method) ? Format("[{}]", json) : std::move(json));
  }
  return Unimplemented("shunter does not implement {} {}{}.", request.method, request.Origin(),
                       request.path);
}

}  // namespace shunter::rpc
