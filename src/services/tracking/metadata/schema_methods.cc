#include <array>

#include "api/resource/names.h"
#include "api/spec/document.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/metadata_service.pb.h"
#include "services/tracking/metadata/filter_terms.h"
#include "services/tracking/metadata/graph.h"
#include "services/tracking/metadata/service.h"

namespace shunter::metadata {
namespace {

using vertex::MetadataSchema;

struct SystemSchema {
  std::string_view title;
  std::string_view id;
  MetadataSchema::MetadataSchemaType type;
  // The names of its properties, between spaces.
  std::string_view strings;
  std::string_view numbers;
};

constexpr auto kOfArtifact = MetadataSchema::ARTIFACT_TYPE;
constexpr auto kOfExecution = MetadataSchema::EXECUTION_TYPE;
constexpr auto kOfContext = MetadataSchema::CONTEXT_TYPE;

// Those that Google's documentation and the SDK name. Only the documented properties are known.
// NOLINTBEGIN(modernize-use-designated-initializers): a table.
constexpr auto kSystemSchemas = std::to_array<SystemSchema>({
    {"system.Artifact", "artifact", kOfArtifact},
    {"system.Dataset", "dataset", kOfArtifact, "container_format payload_format"},
    {"system.HTML", "html", kOfArtifact},
    {"system.Metrics", "metrics", kOfArtifact, "",
     "accuracy precision recall f1score mean_absolute_error mean_squared_error"},
    {"system.Model", "model", kOfArtifact, "framework framework_version payload_format"},
    {"system.ContainerExecution", "container-execution", kOfExecution},
    {"system.CustomJobExecution", "custom-job-execution", kOfExecution},
    {"system.ResolverExecution", "resolver-execution", kOfExecution},
    {"system.Run", "run", kOfExecution},
    {"system.Experiment", "experiment", kOfContext},
    {"system.ExperimentRun", "experiment-run", kOfContext},
    {"system.Pipeline", "pipeline", kOfContext},
    {"system.PipelineRun", "pipeline-run", kOfContext},
    {"google.ClassificationMetrics", "classification-metrics", kOfArtifact},
    {"google.ExperimentModel", "experiment-model", kOfArtifact},
    {"google.ForecastingMetrics", "forecasting-metrics", kOfArtifact},
    {"google.RegressionMetrics", "regression-metrics", kOfArtifact},
    {"google.UnmanagedContainerModel", "unmanaged-container-model", kOfArtifact},
    {"google.VertexDataset", "vertex-dataset", kOfArtifact},
    {"google.VertexEndpoint", "vertex-endpoint", kOfArtifact},
    {"google.VertexModel", "vertex-model", kOfArtifact},
    {"google.VertexTensorboardRun", "vertex-tensorboard-run", kOfArtifact},
});
// NOLINTEND(modernize-use-designated-initializers)

MetadataSchema SchemaOf(const SystemSchema& known) {
  std::string properties;
  for (const auto& [names, type] :
       {std::pair(known.strings, "string"), {known.numbers, "number"}}) {
    for (const std::string& name : Split(names, ' ')) {
      if (!name.empty()) properties += Format("  {}:\n    type: {}\n", name, type);
    }
  }
  MetadataSchema schema;
  schema.set_schema_version("0.0.1");
  schema.set_schema_type(known.type);
  schema.set_schema(Format("title: {}\ntype: object\n{}{}", known.title,
                           properties.empty() ? "" : "properties:\n", properties));
  return schema;
}

// They are stored when a store's schemas are first asked for, which also serves the stores of
// earlier versions.
Status EnsureSystemSchemas(store::Store& store, std::string_view parent) {
  ASSIGN_OR_RETURN(const std::string stored, Stores().Canonical(parent));
  if (BaseName(stored) == "-") return OkStatus();
  const auto name_of = [&](const SystemSchema& known) {
    return Format("{}/metadataSchemas/{}-{}-v0-0-1", stored, Cut(known.title, ".").first, known.id);
  };
  if (store.Get<MetadataSchema>(name_of(kSystemSchemas.back())).ok()) return OkStatus();
  return store.Write([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(EnsureDefaultStore(transaction, name_of(kSystemSchemas.back())));
    for (const SystemSchema& known : kSystemSchemas)
      RETURN_IF_ERROR(Schemas().Ensure(transaction, name_of(known), SchemaOf(known)).status());
    return OkStatus();
  });
}

std::string TitleOf(const MetadataSchema& schema) {
  spec::Diagnostics ignored;
  const std::optional<spec::Node> document = spec::ParseDocument(schema.schema(), ignored);
  const spec::Node* title = document ? document->Find("title") : nullptr;
  return title == nullptr ? "" : ToUtf8(title->text);
}

// A schema's title lies in its text, and is tested as a context's is.
StatusOr<resource::Predicate> SchemaTest(const resource::FilterNode& term) {
  if (term.path != Strings{"schema_title"} && term.path != Strings{"schemaTitle"})
    return FieldTest(term, MetadataSchema::descriptor());
  ASSIGN_OR_RETURN(const resource::Predicate test, FieldTest(term, vertex::Context::descriptor()));
  return resource::Predicate([test](const google::protobuf::Message& schema) {
    vertex::Context titled;
    titled.set_schema_title(TitleOf(static_cast<const MetadataSchema&>(schema)));
    return test(titled);
  });
}

StatusOr<MetadataSchema> CreateSchema(const Parts& parts,
                                      const vertex::CreateMetadataSchemaRequest& request) {
  RETURN_IF_ERROR(EnsureSystemSchemas(*parts.store, request.parent()));
  return Schemas().Create(*parts.store, request.parent(), request.metadata_schema_id(),
                          request.metadata_schema());
}

StatusOr<MetadataSchema> GetSchema(const Parts& parts,
                                   const vertex::GetMetadataSchemaRequest& request) {
  ASSIGN_OR_RETURN(const std::string name, Schemas().Canonical(request.name()));
  RETURN_IF_ERROR(EnsureSystemSchemas(*parts.store, resource::ParentNameOf(name)));
  return Schemas().Get<MetadataSchema>(*parts.store, name);
}

StatusOr<vertex::ListMetadataSchemasResponse> ListSchemas(
    const Parts& parts, const vertex::ListMetadataSchemasRequest& request) {
  RETURN_IF_ERROR(EnsureSystemSchemas(*parts.store, request.parent()));
  ASSIGN_OR_RETURN(const store::Range range, Schemas().RangeIn(*parts.store, request.parent()));
  vertex::ListMetadataSchemasResponse response;
  RETURN_IF_ERROR(store::List(*parts.store, range, request, response, nullptr,
                              store::Assembly::kAfterFilter, {.test = SchemaTest}));
  return response;
}

}  // namespace

void AddSchemaMethods(const Parts& parts, rpc::MethodTable& methods) {
  methods.Bind(MethodName("CreateMetadataSchema"), CreateSchema, parts);
  methods.Bind(MethodName("GetMetadataSchema"), GetSchema, parts);
  methods.Bind(MethodName("ListMetadataSchemas"), ListSchemas, parts);
}

}  // namespace shunter::metadata
