#include "api/spec/ignored_fields.h"

#include <set>
#include <string_view>
#include <vector>

#include "api/resource/beta_fields.h"
#include "api/spec/job_shape.h"

namespace shunter::spec {
namespace {

namespace pb = google::protobuf;

bool IsIgnored(const pb::FieldDescriptor& field) {
  static const std::set<std::string_view> kIgnored = {
      "CustomJob.encryptionSpec",
      "CustomJobSpec.enableDashboardAccess",
      "CustomJobSpec.models",
      "CustomJobSpec.network",
      "CustomJobSpec.persistentResourceId",
      "CustomJobSpec.protectedArtifactLocationId",
      "CustomJobSpec.pscInterfaceConfig",
      "CustomJobSpec.reservedIpRanges",
      "CustomJobSpec.serviceAccount",
      "HyperparameterTuningJob.encryptionSpec",
      "MachineSpec.gpuPartitionSize",
      "MachineSpec.reservationAffinity",
      "NasJob.enableRestrictedImageTraining",
      "NasJob.encryptionSpec",
      "ReplicaConfig.diskConfig",
      "ReplicaConfig.tpuTfVersion",
      "Scheduling.maxWaitTime",
      "Scheduling.priority",
      "TrainingInput.encryptionConfig",
      "TrainingInput.network",
      "TrainingInput.pythonVersion",
      "TrainingInput.serviceAccount",
      "TrainingPipeline.encryptionSpec",
      "WorkerPoolSpec.diskSpec",
  };
  return kIgnored.contains(Format("{}.{}", field.containing_type()->name(), field.json_name()));
}

// The SDK spells out Vertex's defaults in every job, and they ask for nothing.
bool AsksForNothing(const pb::Message& value) {
  const auto* disk = dynamic_cast<const vertex::DiskSpec*>(&value);
  return value.ByteSizeLong() == 0 || (disk != nullptr && disk->boot_disk_type() == "pd-ssd" &&
                                       disk->boot_disk_size_gb() == 100);
}

void Collect(const pb::Message& message, std::set<std::string>& names) {
  const pb::Reflection* reflection = message.GetReflection();
  const pb::UnknownFieldSet& unknown = reflection->GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i)
    names.insert(resource::NameOfUnknownField(message.GetDescriptor(), unknown.field(i).number()));
  std::vector<const pb::FieldDescriptor*> given;
  reflection->ListFields(message, &given);
  for (const pb::FieldDescriptor* field : given) {
    const bool is_one_message = field->message_type() != nullptr && !field->is_repeated();
    if (IsIgnored(*field)) {
      if (!is_one_message || !AsksForNothing(reflection->GetMessage(message, field)))
        names.insert(field->json_name());
    } else if (is_one_message) {
      Collect(reflection->GetMessage(message, field), names);
    } else if (field->message_type() != nullptr && !field->is_map()) {
      for (int i = 0; i < reflection->FieldSize(message, field); ++i)
        Collect(reflection->GetRepeatedMessage(message, field, i), names);
    }
  }
}

}  // namespace

Strings IgnoredFieldsOf(const pb::Message& job) {
  std::set<std::string> names;
  Collect(job, names);
  return {names.begin(), names.end()};
}

std::string NoticeOfIgnored(const Strings& fields) {
  return Format("These fields have no effect here: {}.", Join(fields, ", "));
}

}  // namespace shunter::spec
