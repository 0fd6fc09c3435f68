#include "services/pipelines/importer.h"

#include "api/rpc/wire_forms.h"
#include "base/crypto.h"
#include "services/pipelines/task_values.h"

namespace shunter::pipelines {

StatusOr<PipelineValues> ImportedBy(const Node& leaf, const pipeline::Facts& facts) {
  const pipeline::Importer& importer = *leaf.component->AsImporter();
  const Json input = {{"inputs", InputsAsJson(leaf)}};
  const pipeline::Facts own = FactsOf(leaf, facts);
  const Json& given = importer.uri.kind == pipeline::Source::Kind::kConstant
                          ? importer.uri.constant
                          : JsonField(input["inputs"]["parameterValues"], importer.uri.name);
  if (!given.is_string() || given.get_ref<const std::string&>().empty()) {
    return InvalidArgument("The URI to import is {}. Give one such as gs://BUCKET/PATH.",
                           DumpJson(given));
  }
  vertex::Artifact artifact;
  ASSIGN_OR_RETURN(*artifact.mutable_uri(),
                   pipeline::ExpandText(given.get<std::string>(), input, own));
  ASSIGN_OR_RETURN(const Json metadata, pipeline::ExpandValue(importer.metadata, input, own));
  *artifact.mutable_metadata() = pipeline::ToStruct(metadata);
  artifact.set_schema_title(importer.type.schema_title);
  artifact.set_schema_version(importer.type.schema_version);
  PipelineValues outputs;
  for (const auto& [key, definition] : leaf.component->outputs.artifacts)
    *(*outputs.mutable_artifacts())[key].add_artifacts() = artifact;
  RETURN_IF_ERROR(rpc::AdmitRequest(outputs));
  return outputs;
}

std::string CacheKeyOfImport(const PipelineValues& imported) {
  Json key = Json::object();
  for (const auto& [name, list] : imported.artifacts()) {
    const vertex::Artifact& artifact = list.artifacts(0);
    key[name] = Json::array({artifact.uri(), artifact.schema_title(), artifact.schema_version(),
                             pipeline::ToJson(artifact.metadata())});
  }
  return Sha256("import " + DumpJson(key));
}

}  // namespace shunter::pipelines
