#include "services/models/batch/batch_request.h"

#include "api/operations/refusal.h"
#include "api/resource/beta_fields.h"
#include "api/resource/fields.h"
#include "api/spec/check_job.h"
#include "base/crypto.h"
#include "base/file.h"

namespace shunter::models {
namespace {

using serving::InputFormat;

constexpr int kDefaultBatchSize = 64;
constexpr int kMonitoringConfigNumber = 26;

const std::map<std::string, InputFormat>& InputFormats() {
  static const std::map<std::string, InputFormat> kFormats = {
      {"jsonl", InputFormat::kJsonLines},
      {"csv", InputFormat::kCsv},
      {"tf-record", InputFormat::kTfRecord},
      {"tf-record-gzip", InputFormat::kTfRecord},
      {"file-list", InputFormat::kFileList}};
  return kFormats;
}

void CheckInput(const vertex::BatchPredictionJob::InputConfig& input, const spec::Site& site) {
  if (input.has_bigquery_source()) {
    return site.Field("bigquerySource")
        .Error(
            "needs BigQuery, and shunter has none. Export the table to JSON Lines or CSV in a "
            "bucket, and give that as gcsSource.");
  }
  if (input.gcs_source().uris().empty())
    site.Field("gcsSource.uris").Error("is missing. Give the gs:// paths of the input.");
  if (!InputFormats().contains(input.instances_format())) {
    site.Field("instancesFormat")
        .Error("is {}; it must be jsonl, csv, tf-record, tf-record-gzip or file-list.",
               Quoted(input.instances_format()));
  }
}

void CheckOutput(const vertex::BatchPredictionJob::OutputConfig& output, const spec::Site& site) {
  if (output.has_bigquery_destination()) {
    return site.Field("bigqueryDestination")
        .Error("needs BigQuery, and shunter has none. Give a gcsDestination.");
  }
  if (output.gcs_destination().output_uri_prefix().empty())
    site.Field("gcsDestination.outputUriPrefix").Error("is missing. Give a gs:// folder.");
  if (!output.predictions_format().empty() && output.predictions_format() != "jsonl") {
    site.Field("predictionsFormat")
        .Error("is {}; a model with a container writes only jsonl.",
               Quoted(output.predictions_format()));
  }
}

void CheckShape(const vertex::BatchPredictionJob& job, const spec::Site& site) {
  const auto& shape = job.instance_config();
  const std::string& type = shape.instance_type();
  const std::string& format = job.input_config().instances_format();
  if (!type.empty() && type != "object" && type != "array")
    site.Field("instanceType").Error("is {}; it must be object or array.", Quoted(type));
  if (!shape.included_fields().empty() && !shape.excluded_fields().empty())
    site.Error("has both includedFields and excludedFields. Give one of them.");
  if (format == "jsonl" && type == "array" && shape.included_fields().empty())
    site.Field("includedFields").Error("is missing. It gives the order of an array's values.");
  if (format != "jsonl" && format != "csv" && shape.ByteSizeLong() > 0)
    site.Error("applies only to jsonl and csv, whose rows have fields. Leave it out.");
}

}  // namespace

Status CheckBatchRequest(const vertex::BatchPredictionJob& job) {
  RETURN_IF_ERROR(operations::CheckSize(job));
  spec::Diagnostics diagnostics;
  const spec::Site top(&diagnostics, "");
  spec::CheckDisplayName(job.display_name(), top.Field("displayName"));
  spec::CheckLabels(job.labels(), top.Field("labels"));
  if (job.model().empty() != job.has_unmanaged_container_model())
    top.Field("model").Error("or unmanagedContainerModel must be given, and not both.");
  CheckInput(job.input_config(), top.Field("inputConfig"));
  CheckOutput(job.output_config(), top.Field("outputConfig"));
  CheckShape(job, top.Field("instanceConfig"));
  if (job.generate_explanation())
    top.Field("generateExplanation").Error("is set, and shunter makes no explanations.");
  if (resource::HasBetaField(job, kMonitoringConfigNumber))
    top.Field("modelMonitoringConfig").Error("is set, and shunter monitors no models.");
  if (job.manual_batch_tuning_parameters().batch_size() < 0)
    top.Field("manualBatchTuningParameters.batchSize").Error("is negative.");
  if (job.dedicated_resources().starting_replica_count() < 0)
    top.Field("dedicatedResources.startingReplicaCount").Error("is negative.");
  return operations::Refusal(diagnostics);
}

serving::BatchPlan BatchPlanOf(const vertex::BatchPredictionJob& job) {
  const auto& uris = job.input_config().gcs_source().uris();
  const auto& shape = job.instance_config();
  const int batch_size = job.manual_batch_tuning_parameters().batch_size();
  return {
      .inputs = {uris.begin(), uris.end()},
      .format = InputFormats().at(job.input_config().instances_format()),
      .shape = {.type = shape.instance_type(),
                .key_field = shape.key_field(),
                .included_fields = {shape.included_fields().begin(), shape.included_fields().end()},
                .excluded_fields = {shape.excluded_fields().begin(),
                                    shape.excluded_fields().end()}},
      .parameters = job.has_model_parameters() ? resource::ToJson(job.model_parameters()) : "",
      .batch_size = batch_size > 0 ? batch_size : kDefaultBatchSize,
      .output_folder = job.output_info().gcs_output_directory(),
      .work_folder = WorkFolderOf(job)};
}

// Beside the output, which may be private, and not in it, since programs read all that is there.
std::string WorkFolderOf(const vertex::BatchPredictionJob& job) {
  const std::string& output = job.output_info().gcs_output_directory();
  return Format("{}/.work-{}", ParentOf(output), Sha256(output).substr(0, 16));
}

int ReplicasOf(const vertex::BatchPredictionJob& job) {
  return std::max(job.dedicated_resources().starting_replica_count(), 1);
}

}  // namespace shunter::models
