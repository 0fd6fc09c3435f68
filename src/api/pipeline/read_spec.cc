#include <re2/re2.h>

#include "api/pipeline/inputs.h"
#include "api/pipeline/reader.h"

namespace shunter::pipeline {
namespace {

// Components may share an executor, and each gets a copy.
constexpr size_t kMaxExecutorBytes = size_t{128} << 20U;

ValueType ReadValueType(const Field& parameter) {
  using enum ValueType;
  if (!parameter["parameterType"].Given()) {
    constexpr std::array kOldTypes = {kAny, kInteger, kDouble, kString};
    return kOldTypes.at(
        parameter["type"].Choice({"PRIMITIVE_TYPE_UNSPECIFIED", "INT", "DOUBLE", "STRING"}));
  }
  // They are in the order of ValueType.
  const size_t type = parameter["parameterType"].Choice(
      {"PARAMETER_TYPE_ENUM_UNSPECIFIED", "NUMBER_DOUBLE", "NUMBER_INTEGER", "STRING", "BOOLEAN",
       "LIST", "STRUCT", "TASK_FINAL_STATUS", "TASK_CONFIG"});
  if (type <= static_cast<size_t>(kFinalStatus)) return static_cast<ValueType>(type);
  RefuseKubernetesFeature(parameter["parameterType"]);
  return kAny;
}

ParameterDefinition ReadParameter(const Field& field) {
  field.Allow({"type", "parameterType", "defaultValue", "isOptional", "description", "literals"});
  ParameterDefinition parameter{.type = ReadValueType(field),
                                .optional = field["isOptional"].Flag()};
  for (const Field& literal : field["literals"].Items())
    parameter.literals.push_back(literal.Value());
  if (const Field given = field["defaultValue"]; given.Given()) {
    StatusOr<Json> value = Accepted(given.Value(), parameter);
    // A component from kfp 1 has all its defaults as text.
    if (!value.ok() && given.Value().is_string()) {
      if (const StatusOr<Json> parsed = ParseValue(given.Text(), parameter.type); parsed.ok())
        value = Accepted(*parsed, parameter);
    }
    if (!value.ok() && !HoldsPlaceholder(given.Value()))
      given.Site().Error("{}", MessageOf(value.status()));
    parameter.default_value = std::move(value).value_or(given.Value());
  }
  return parameter;
}

Definitions ReadDefinitions(const Field& field) {
  field.Allow({"parameters", "artifacts"});
  Definitions definitions;
  for (const auto& [name, parameter] : field["parameters"].Entries())
    definitions.parameters[name] = ReadParameter(parameter);
  for (const auto& [name, artifact] : field["artifacts"].Entries()) {
    artifact.Allow({"artifactType", "isArtifactList", "isOptional", "description", "metadata",
                    "properties", "customProperties"});
    definitions.artifacts[name] = {.type = ReadArtifactType(artifact["artifactType"]),
                                   .is_list = artifact["isArtifactList"].Flag(),
                                   .optional = artifact["isOptional"].Flag(),
                                   .metadata = ReadMetadata(artifact)};
  }
  return definitions;
}

Component ReadComponent(const Field& field) {
  field.Allow({"inputDefinitions", "outputDefinitions", "dag", "executorLabel",
               "singlePlatformSpecs", "taskConfigPassthroughs"});
  RefuseKubernetesFeature(field["singlePlatformSpecs"]);
  RefuseKubernetesFeature(field["taskConfigPassthroughs"]);
  Component component{.inputs = ReadDefinitions(field["inputDefinitions"]),
                      .outputs = ReadDefinitions(field["outputDefinitions"])};
  const std::string_view kind = field.OneOf({"dag", "executorLabel"});
  if (kind == "dag") component.body = ReadDag(field["dag"]);
  if (kind == "executorLabel") component.executor_label = field["executorLabel"].RequiredText();
  return component;
}

void ReadComponents(const Field& spec, Pipeline& pipeline) {
  struct Executor {
    decltype(Component::body) body;
    size_t bytes = 0;
  };
  ByName<Executor> executors;
  for (const auto& [label, field] :
       spec["deploymentSpec"].Allow({"executors"})["executors"].Entries()) {
    executors[label] = {.body = ReadExecutor(field), .bytes = DumpJson(field.Value()).size()};
  }
  Suggester suggester;
  size_t bytes = 0;
  for (const auto& [name, field] : spec["components"].Entries()) {
    Component& component = pipeline.components[name] = ReadComponent(field);
    const std::string& label = component.executor_label;
    if (label.empty()) continue;
    const auto executor = executors.find(label);
    if (executor == executors.end()) {
      field["executorLabel"].Site().Error("is {}, which is not in deploymentSpec.executors. {}",
                                          Quoted(label), suggester.For(label, executors));
      continue;
    }
    bytes += executor->second.bytes;
    if (bytes > kMaxExecutorBytes) {
      return spec["components"].Site().Error("have more than {} MiB of executors between them.",
                                             kMaxExecutorBytes >> 20U);
    }
    component.body = executor->second.body;
  }
}

std::string ReadPipelineName(const Field& field) {
  static const RE2 kName("[a-z0-9][a-z0-9-]{0,127}");
  std::string name = field.RequiredText();
  if (!name.empty() && !RE2::FullMatch(name, kName)) {
    field.Site().Error(
        "is {}. Use up to 128 lower-case letters, digits and hyphens, and do not "
        "begin with a hyphen.",
        Quoted(name));
  }
  return name;
}

}  // namespace

void RefuseKubernetesFeature(const Field& field) {
  if (field.Value().empty() || field.Value() == false) return;
  field.Site().Error(
      "asks for a feature of Kubeflow on Kubernetes, which Vertex AI does not "
      "have. Remove it from the pipeline, and compile again.");
}

Pipeline ReadSpec(const Field& spec) {
  spec.Allow({"pipelineInfo", "root", "components", "deploymentSpec", "schemaVersion", "sdkVersion",
              "defaultPipelineRoot"});
  const Field info = spec["pipelineInfo"].Allow({"name", "displayName", "description"});
  const std::string version = spec["schemaVersion"].RequiredText();
  if (!version.empty() && !version.starts_with("2.")) {
    spec["schemaVersion"].Site().Error("is {}, but must be 2.0.0 or 2.1.0. Compile with kfp 2.",
                                       Quoted(version));
  }
  Pipeline pipeline{.name = ReadPipelineName(info["name"]),
                    .display_name = info["displayName"].Text(),
                    .sdk_version = spec["sdkVersion"].Text(),
                    .typed_parameters = version == "2.0.0",
                    .default_root = spec["defaultPipelineRoot"].Text(),
                    .root = ReadComponent(spec["root"])};
  if (!pipeline.root.executor_label.empty())
    spec["root"].Site().Error("must have a dag, and not an executorLabel.");
  ReadComponents(spec, pipeline);
  return pipeline;
}

}  // namespace shunter::pipeline
