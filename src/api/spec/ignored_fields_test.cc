#include "api/spec/ignored_fields.h"

#include <map>
#include <memory>

#include "api/resource/fields.h"
#include "api/spec/any_job.h"
#include "base/testing.h"
#include "google/api/field_behavior.pb.h"
#include "google/cloud/aiplatform/v1/training_pipeline.pb.h"
#include "proto/ml_engine.pb.h"

namespace shunter::spec {
namespace {

namespace pb = google::protobuf;

enum class Support : uint8_t { kWorking, kIgnored, kUnimplemented };
// By "Type.field".
using Table = std::map<std::string, Support>;

Table Documented() {
  const std::string page = Must(ReadFile("docs/compatibility.md"));
  Table table;
  for (const std::string& line : Split(Cut(page, "\n## Job fields").second, '\n')) {
    const Strings cells = Split(ReplaceAll(ReplaceAll(line, "`", ""), " ", ""), '|');
    for (size_t i = 2; line.starts_with("| `") && i + 1 < cells.size(); ++i) {
      for (const std::string& field : Split(cells[i], ',')) {
        if (!field.empty()) table[cells[1] + "." + field] = static_cast<Support>(i - 2);
      }
    }
  }
  return table;
}

bool IsOutputOnly(const pb::FieldDescriptor* field) {
  return std::ranges::count(field->options().GetRepeatedExtension(google::api::field_behavior),
                            google::api::OUTPUT_ONLY) > 0;
}

void SetToSomething(pb::Message& message, const pb::FieldDescriptor* field) {
  const pb::Reflection* reflection = message.GetReflection();
  if (field->message_type() == nullptr) {
    const bool is_flag = field->type() == pb::FieldDescriptor::TYPE_BOOL;
    const pb::EnumDescriptor* choices = field->enum_type();
    std::string text = is_flag ? "true" : "1";
    if (choices != nullptr) text = choices->value(choices->value_count() - 1)->name();
    Must(resource::SetFromText(message, field, text));
    return;
  }
  pb::Message& inner = field->is_repeated() ? *reflection->AddMessage(&message, field)
                                            : *reflection->MutableMessage(&message, field);
  if (inner.GetDescriptor()->field_count() > 0)
    SetToSomething(inner, inner.GetDescriptor()->field(0));
}

bool GivesNotice(const pb::FieldDescriptor* field) {
  const pb::Descriptor* type = field->containing_type();
  const std::unique_ptr<pb::Message> message(
      pb::MessageFactory::generated_factory()->GetPrototype(type)->New());
  SetToSomething(*message, field);
  return std::ranges::count(IgnoredFieldsOf(*message), field->json_name()) > 0;
}

// Adds every field that a caller can set in `type` and in its working parts.
void Survey(const pb::Descriptor* type, const Table& documented, Table& found) {
  std::string_view name = type->full_name();
  if (!ConsumePrefix(name, "google.cloud.aiplatform.v1.") && !ConsumePrefix(name, "shunter."))
    return;
  // A model is a record, which is kept whole.
  if (type->options().map_entry() || name == "Model") return;
  for (int i = 0; i < type->field_count(); ++i) {
    const pb::FieldDescriptor* field = type->field(i);
    const std::string key =
        Format("{}{}.{}", name.starts_with("ml.") ? "ml." : "",
               type->name() == "MetricSpec" ? name : type->name(), field->json_name());
    if (IsOutputOnly(field) || found.contains(key)) continue;
    // tests/api/test_compatibility.py checks that these are refused.
    const bool refused = documented.contains(key) && documented.at(key) == Support::kUnimplemented;
    const Support accepted = GivesNotice(field) ? Support::kIgnored : Support::kWorking;
    found[key] = refused ? Support::kUnimplemented : accepted;
    if (found[key] == Support::kWorking && field->message_type() != nullptr)
      Survey(field->message_type(), documented, found);
  }
}

TEST(IgnoredFields, AreThoseThatTheCompatibilityPageSaysAndItListsEveryField) {
  const Table documented = Documented();
  Table found;
  for (const pb::Descriptor* type :
       {vertex::CustomJob::descriptor(), vertex::HyperparameterTuningJob::descriptor(),
        vertex::NasJob::descriptor(), vertex::TrainingPipeline::descriptor(),
        ml::Job::descriptor()})
    Survey(type, documented, found);
  Strings differing;
  for (const Table* table : {&documented, &std::as_const(found)}) {
    for (const auto& [key, support] : *table) {
      if (!found.contains(key) || !documented.contains(key) || found[key] != documented.at(key))
        differing.push_back(key);
    }
  }
  EXPECT_EQ(Join(differing, " "), "");
  EXPECT_GT(found.size(), 100);
}

TEST(IgnoredFields, AreFoundAtAnyDepthButTheDefaultDiskIsNotOne) {
  vertex::HyperparameterTuningJob job;
  vertex::WorkerPoolSpec& pool = *job.mutable_trial_job_spec()->add_worker_pool_specs();
  pool.mutable_disk_spec()->set_boot_disk_type("pd-ssd");
  pool.mutable_disk_spec()->set_boot_disk_size_gb(100);
  job.mutable_encryption_spec();
  EXPECT_THAT(IgnoredFieldsOf(job), IsEmpty());
  pool.mutable_disk_spec()->set_boot_disk_size_gb(500);
  pool.mutable_machine_spec()->set_gpu_partition_size("1g.10gb");
  EXPECT_THAT(IgnoredFieldsOf(job), ElementsAre("diskSpec", "gpuPartitionSize"));
}

}  // namespace
}  // namespace shunter::spec
