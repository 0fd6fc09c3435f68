#include "api/pipeline/reader.h"
#include "api/pipeline/resources.h"

namespace shunter::pipeline {
namespace {

// A quantity in its newer field, or else in its older one, which counts in `old_unit`.
std::string ReadQuantity(const Field& newer, const Field& older, std::string_view old_unit,
                         const auto& parse) {
  const double old_amount = older.Number();
  std::string text = newer.Given() ? ValueText(newer.Value()) : "";
  if (text.empty()) return old_amount > 0 ? Format("{}{}", old_amount, old_unit) : "";
  if (const auto amount = parse(text); !amount.ok() && !HoldsPlaceholder(text))
    newer.Site().Error("{}", MessageOf(amount.status()));
  return text;
}

void CheckRequest(const Field& resources, std::string_view noun, const StatusOr<double>& request,
                  const StatusOr<double>& limit) {
  if (request.ok() && limit.ok() && *limit > 0 && *request > *limit)
    resources.Site().Error("requests more {} than its limit. Raise the limit.", noun);
}

Resources ReadResources(const Field& field) {
  field.Allow({"resourceCpuLimit", "resourceMemoryLimit", "resourceCpuRequest",
               "resourceMemoryRequest", "cpuLimit", "memoryLimit", "cpuRequest", "memoryRequest",
               "accelerator"});
  const Field accelerator =
      field["accelerator"].Allow({"resourceType", "resourceCount", "type", "count"});
  Resources resources{
      .cpu_limit = ReadQuantity(field["resourceCpuLimit"], field["cpuLimit"], "", ParseCpus),
      .memory_limit =
          ReadQuantity(field["resourceMemoryLimit"], field["memoryLimit"], "G", ParseMemory),
      .cpu_request = ReadQuantity(field["resourceCpuRequest"], field["cpuRequest"], "", ParseCpus),
      .memory_request =
          ReadQuantity(field["resourceMemoryRequest"], field["memoryRequest"], "G", ParseMemory),
      .accelerator_type = accelerator["resourceType"].Text(),
      .accelerator_count = ReadQuantity(accelerator["resourceCount"], accelerator["count"], "",
                                        ParseAcceleratorCount)};
  if (resources.accelerator_type.empty()) resources.accelerator_type = accelerator["type"].Text();
  CheckRequest(field, "CPUs", ParseCpus(resources.cpu_request), ParseCpus(resources.cpu_limit));
  CheckRequest(field, "memory", ParseMemory(resources.memory_request),
               ParseMemory(resources.memory_limit));
  return resources;
}

void RefuseUnsupported(const Field& field, std::string_view advice) {
  if (field.Given()) field.Site().Error("is not supported by shunter. {}", advice);
}

Container ReadContainer(const Field& field) {
  field.Allow({"image", "command", "args", "env", "resources", "lifecycle"});
  RefuseUnsupported(field["lifecycle"].Allow({"preCacheCheck"})["preCacheCheck"],
                    "Do that work in a task of its own, with caching off.");
  Container container{.image = field["image"].RequiredText(),
                      .command = field["command"].Texts(),
                      .args = field["args"].Texts(),
                      .resources = ReadResources(field["resources"])};
  // These stand for steps that Kubeflow's own driver carries out.
  if (container.image.starts_with("argostub/")) RefuseKubernetesFeature(field["image"]);
  for (const Field& variable : field["env"].Items()) {
    variable.Allow({"name", "value"});
    container.env.push_back(
        {.name = variable["name"].RequiredText(), .value = variable["value"].Text()});
    if (Contains(container.env.back().name, "="))
      variable["name"].Site().Error("holds \"=\". Give the value in the field value.");
  }
  return container;
}

Importer ReadImporter(const Field& field) {
  field.Allow({"artifactUri", "typeSchema", "reimport", "metadata", "properties",
               "customProperties", "downloadToWorkspace"});
  RefuseKubernetesFeature(field["downloadToWorkspace"]);
  return {.uri = ReadRuntimeValue(field["artifactUri"]),
          .type = ReadArtifactType(field["typeSchema"]),
          .reimport = field["reimport"].Flag(),
          .metadata = ReadMetadata(field)};
}

std::string TitleOfSchema(const std::string& schema) {
  for (const std::string& line : Split(schema, '\n')) {
    if (std::string_view rest = line; ConsumePrefix(rest, "title:")) return std::string(Trim(rest));
  }
  return "";
}

}  // namespace

decltype(Component::body) ReadExecutor(const Field& executor) {
  const Field::Names kinds = {"container", "importer", "resolver", "customJob"};
  const std::string_view kind = executor.Allow(kinds).OneOf(kinds);
  RefuseUnsupported(executor["resolver"], "Use an importer, or an input artifact of the pipeline.");
  RefuseUnsupported(executor["customJob"], "Use Google's CustomTrainingJobOp.");
  if (kind == "importer") return ReadImporter(executor[kind]);
  return kind == "container" ? ReadContainer(executor[kind]) : Container();
}

ArtifactType ReadArtifactType(const Field& type) {
  type.Allow({"schemaTitle", "schemaVersion", "instanceSchema", "schemaUri"});
  ArtifactType result{.schema_title = type["schemaTitle"].Text(),
                      .schema_version = type["schemaVersion"].Text(),
                      .instance_schema = type["instanceSchema"].Text()};
  if (result.schema_title.empty()) result.schema_title = TitleOfSchema(result.instance_schema);
  if (result.schema_title.empty()) result.schema_title = kAnyArtifact;
  return result;
}

Json ReadMetadata(const Field& owner) {
  Json metadata = owner["metadata"].Struct();
  for (const char* group : {"properties", "customProperties"}) {
    for (const auto& [name, property] : owner[group].Entries()) {
      const Source source = ReadRuntimeValue(property);
      metadata[name] = source.kind == Source::Kind::kConstant
                           ? source.constant
                           : Json(Format("{{{{$.inputs.parameters['{}']}}}}", source.name));
    }
  }
  return metadata;
}

}  // namespace shunter::pipeline
