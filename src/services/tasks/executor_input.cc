#include "services/tasks/executor_input.h"

#include <algorithm>

#include "api/pipeline/inputs.h"
#include "base/file.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::tasks {
namespace {

Json RuntimeArtifactOf(const vertex::Artifact& artifact, const pipeline::ArtifactType* declared) {
  Json type = Json::object();
  if (declared != nullptr && !declared->instance_schema.empty()) {
    type["instanceSchema"] = declared->instance_schema;
  } else {
    type["schemaTitle"] = artifact.schema_title();
  }
  if (!artifact.schema_version().empty()) type["schemaVersion"] = artifact.schema_version();
  return {{"name", artifact.name()},
          {"type", std::move(type)},
          {"uri", artifact.uri()},
          {"metadata", pipeline::ToJson(artifact.metadata())}};
}

Json RuntimeArtifactsOf(const Artifacts& artifacts, const pipeline::Definitions& definitions) {
  Json channels = Json::object();
  for (const auto& [key, list] : artifacts) {
    const auto definition = definitions.artifacts.find(key);
    const auto* type =
        definition == definitions.artifacts.end() ? nullptr : &definition->second.type;
    Json& channel = channels[key]["artifacts"] = Json::array();
    for (const vertex::Artifact& artifact : list)
      channel.push_back(RuntimeArtifactOf(artifact, type));
  }
  return channels;
}

Status CheckOutputName(const std::string& name) {
  const bool is_file_name = !name.empty() && name != "." && name != ".." &&
                            name.find_first_of({"/\0", 2}) == std::string::npos;
  if (is_file_name && name != kExecutorOutputFile) return OkStatus();
  return InvalidArgument(
      "The output {} cannot have a file of that name in the task's folder. "
      "Rename it.",
      Quoted(name));
}

void EscapeStrings(Json& value) {
  if (value.is_string()) {
    value = jobs::EscapeReferences(value.get_ref<const std::string&>());
  } else if (value.is_array()) {
    for (Json& item : value) EscapeStrings(item);
  } else if (value.is_object()) {
    Json escaped = Json::object();
    for (const auto& entry : value.items())
      EscapeStrings(escaped[jobs::EscapeReferences(entry.key())] = std::move(entry.value()));
    value = std::move(escaped);
  }
}

}  // namespace

StatusOr<Json> ExecutorInputOf(const Run& run, const Task& task) {
  const pipeline::Component& component = *task.component;
  Json inputs = {{"parameterValues", task.parameters},
                 {"artifacts", RuntimeArtifactsOf(task.inputs, component.inputs)}};
  if (run.typed_parameters) {
    for (const auto& parameter : task.parameters.items())
      inputs["parameters"][parameter.key()] = pipeline::TypedValue(parameter.value());
  }

  const std::string folder = "/gcs/" + FolderOf(run, task).substr(std::string_view("gs://").size());
  Json outputs = {{"parameters", Json::object()},
                  {"artifacts", RuntimeArtifactsOf(task.outputs, component.outputs)},
                  {"outputFile", JoinPath(folder, kExecutorOutputFile)}};
  for (const auto& [name, list] : task.outputs) RETURN_IF_ERROR(CheckOutputName(name));
  for (const auto& [name, definition] : component.outputs.parameters) {
    RETURN_IF_ERROR(CheckOutputName(name));
    outputs["parameters"][name]["outputFile"] = JoinPath(folder, name);
  }
  return Json{{"inputs", std::move(inputs)}, {"outputs", std::move(outputs)}};
}

pipeline::Facts FactsOf(const Run& run, const Task& task) {
  pipeline::Facts facts = run.facts;
  facts.task_name = task.name;
  facts.task_uuid = std::to_string(task.id);
  return facts;
}

Json WithEscapedValues(Json executor_input, const Strings& kept) {
  Json& inputs = executor_input["inputs"];
  for (const auto& parameter : inputs["parameterValues"].items()) {
    if (std::ranges::count(kept, parameter.key()) == 0) EscapeStrings(parameter.value());
  }
  for (const char* part : {"parameters", "artifacts"}) {
    if (inputs.contains(part)) EscapeStrings(inputs[part]);
  }
  return executor_input;
}

}  // namespace shunter::tasks
