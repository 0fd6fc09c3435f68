#include "services/tasks/launcher_call.h"

#include <google/protobuf/empty.pb.h>

#include "api/operations/operations.h"
#include "api/resource/fields.h"
#include "services/tasks/python_json.h"

namespace shunter::tasks {
namespace {

bool AsksForNothing(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>().empty();
  if (value.is_boolean()) return !value.get<bool>();
  return value.is_number() ? value == 0 : value.empty();
}

}  // namespace

std::string LauncherCall::Parent() const {
  const std::string project = Lookup(flags, "--project");
  const std::string location = Lookup(flags, "--location");
  return Format("projects/{}/locations/{}", project.empty() ? run->facts.project : project,
                location.empty() ? run->facts.location : location);
}

StatusOr<Json> LauncherCall::Payload() const {
  StatusOr<Json> payload = ParsePythonJson(Lookup(flags, "--payload"));
  if (payload.ok()) return payload;
  return InvalidArgument(
      "The component's payload is not JSON. It pastes its inputs in as they are, so look for a "
      "quote or a backslash in one. {}",
      MessageOf(payload.status()));
}

Json LauncherCall::UnmanagedModel() const {
  const auto input = task->inputs.find("unmanaged_container_model");
  if (input == task->inputs.end() || input->second.empty()) return nullptr;
  const vertex::Artifact& artifact = input->second.front();
  const Json metadata = pipeline::ToJson(artifact.metadata());
  Json model = {{"artifact_uri", artifact.uri()}};
  for (const char* field :
       {"containerSpec", "container_spec", "predictSchemata", "predict_schemata"}) {
    if (metadata.contains(field)) model[field] = metadata[field];
  }
  return model;
}

Json WithoutEmptyFields(const Json& payload) {
  if (!payload.is_structured()) return payload;
  Json kept(payload.type());
  for (const auto& entry : payload.items()) {
    Json value = WithoutEmptyFields(entry.value());
    // An empty item stays, since a pool's place in its list is its role.
    if (payload.is_array()) {
      kept.push_back(std::move(value));
    } else if (!AsksForNothing(value)) {
      kept[entry.key()] = std::move(value);
    }
  }
  return kept;
}

Status ReadPayload(const Json& payload, google::protobuf::Message& message) {
  Status read = resource::FromJson(DumpJson(payload), message, resource::UnknownFields::kRefuse);
  if (read.ok()) return read;
  return InvalidArgument("The component's inputs make no valid {}. {}",
                         message.GetDescriptor()->name(), MessageOf(read));
}

std::string UrlOf(const std::string& name) {
  return Format("https://{}-aiplatform.googleapis.com/v1/{}",
                resource::ParseName(name).value_or(resource::Name()).region, name);
}

Json ResourceArtifact(const std::string& name, Json metadata) {
  metadata["resourceName"] = name;
  const Json artifact = {{"uri", UrlOf(name)}, {"metadata", std::move(metadata)}};
  return {{"artifacts", Json::array({artifact})}};
}

Status RecordAsDone(const LauncherCall& call, const google::protobuf::Message& response,
                    const AlsoStore& also) {
  return call.parts->store->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(const auto operation,
                     operations::RecordDone(transaction, call.run->facts.job_resource_name,
                                            operations::MetadataNow(), response));
    return also(transaction, operation.name());
  });
}

Status RecordChild(const LauncherCall& call, const std::string& operation, const AlsoStore& also) {
  return call.parts->store->Write(
      [&](store::Transaction& transaction) { return also(transaction, operation); });
}

Status DeleteOnce(const LauncherCall& call, std::string_view method,
                  const google::protobuf::Message& request, const AlsoStore& also) {
  RETURN_IF_ERROR(UnlessNotFound(call.Invoke<Operation>(method, request).status()));
  return RecordAsDone(call, google::protobuf::Empty(), also);
}

}  // namespace shunter::tasks
