#include "api/resource/beta_fields.h"

#include <array>

#include "base/text.h"

namespace shunter::resource {
namespace {

using WireField = google::protobuf::Field;

constexpr std::string_view kVertexPackage = "google.cloud.aiplatform.v1.";

struct BetaField {
  std::string_view message;
  int number;
  const char* name;
  const char* json_name;
  WireField::Kind kind;
  std::string_view type;
  bool repeated = false;
};

constexpr std::string_view kConvexStop = "StudySpec.ConvexStopConfig";
constexpr std::string_view kTransfer = "StudySpec.TransferLearningConfig";

// tests/api/test_wire_forms.py compares this with the SDK's two versions.
// NOLINTBEGIN(modernize-use-designated-initializers): a table.
constexpr auto kBetaFields = std::to_array<BetaField>({
    {"BatchDedicatedResources", 5, "spot", "spot", WireField::TYPE_BOOL},
    {"BatchPredictionJob", 41, "endpoint", "endpoint", WireField::TYPE_STRING},
    {"DedicatedResources", 6, "initial_replica_count", "initialReplicaCount",
     WireField::TYPE_INT32},
    {"DeployedModel", 12, "enable_container_logging", "enableContainerLogging",
     WireField::TYPE_BOOL},
    {"Examples", 1, "gcs_source", "gcsSource", WireField::TYPE_MESSAGE, "GcsSource"},
    {"MachineSpec", 6, "multihost_gpu_node_count", "multihostGpuNodeCount", WireField::TYPE_INT32},
    {"MachineSpec", 9, "min_gpu_driver_version", "minGpuDriverVersion", WireField::TYPE_STRING},
    {"StudySpec", kConvexStopConfigNumber, "convex_stop_config", "convexStopConfig",
     WireField::TYPE_MESSAGE, kConvexStop},
    {"StudySpec", 10, "transfer_learning_config", "transferLearningConfig", WireField::TYPE_MESSAGE,
     kTransfer},
    {kConvexStop, 1, "max_num_steps", "maxNumSteps", WireField::TYPE_INT64},
    {kConvexStop, 2, "min_num_steps", "minNumSteps", WireField::TYPE_INT64},
    {kConvexStop, 3, "autoregressive_order", "autoregressiveOrder", WireField::TYPE_INT64},
    {kConvexStop, 4, "learning_rate_parameter_name", "learningRateParameterName",
     WireField::TYPE_STRING},
    {kConvexStop, 5, "use_seconds", "useSeconds", WireField::TYPE_BOOL},
    {kTransfer, 1, "disable_transfer_learning", "disableTransferLearning", WireField::TYPE_BOOL},
    {kTransfer, 2, "prior_study_names", "priorStudyNames", WireField::TYPE_STRING, "", true},
});
// NOLINTEND(modernize-use-designated-initializers)

bool BelongsTo(const BetaField& field, std::string_view full_name) {
  return ConsumePrefix(full_name, kVertexPackage) && full_name == field.message;
}

}  // namespace

bool AddBetaFields(google::protobuf::Type& type) {
  const int before = type.fields_size();
  for (const BetaField& beta : kBetaFields) {
    if (!BelongsTo(beta, type.name())) continue;
    WireField& field = *type.add_fields();
    field.set_number(beta.number);
    field.set_name(beta.name);
    field.set_json_name(beta.json_name);
    field.set_kind(beta.kind);
    field.set_cardinality(beta.repeated ? WireField::CARDINALITY_REPEATED
                                        : WireField::CARDINALITY_OPTIONAL);
    if (!beta.type.empty())
      field.set_type_url(Format("type.googleapis.com/{}{}", kVertexPackage, beta.type));
  }
  return type.fields_size() > before;
}

bool HasBetaField(const google::protobuf::Message& message, int number) {
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    if (unknown.field(i).number() == number) return true;
  }
  return false;
}

std::string NameOfUnknownField(const google::protobuf::Descriptor* type, int number) {
  for (const BetaField& beta : kBetaFields) {
    if (beta.number == number && BelongsTo(beta, type->full_name())) return beta.json_name;
  }
  return Format("field {} of {}", number, type->name());
}

}  // namespace shunter::resource
