#include "client/experiment_client.h"

#include "api/resource/names.h"
#include "api/spec/experiment_shape.h"
#include "base/encoding.h"
#include "google/cloud/aiplatform/v1/artifact.pb.h"
#include "google/cloud/aiplatform/v1/execution.pb.h"

namespace shunter::client {
namespace {

using vertex::Context;

constexpr std::string_view kPipelineRunSchema = "system.PipelineRun";

std::vector<Context> OldestFirst(std::vector<Context> contexts) {
  std::ranges::stable_sort(
      contexts, {}, [](const Context& one) { return resource::FromTimestamp(one.create_time()); });
  return contexts;
}

std::string Filtered(const std::string& collection, const std::string& filter) {
  return Format("/v1/{}?pageSize=100&filter={}", collection, PercentEncode(filter));
}

}  // namespace

// A collection whose parent was never made is empty.
template <typename Resource>
StatusOr<std::vector<Resource>> ExperimentClient::List(const std::string& path,
                                                       const std::string& field) {
  std::vector<Resource> all;
  const Status listed = connection_->ForEach(path, field, [&](const Json& item) -> StatusOr<bool> {
    ASSIGN_OR_RETURN(all.emplace_back(), MessageFrom<Resource>(item));
    return true;
  });
  if (!absl::IsNotFound(listed)) RETURN_IF_ERROR(listed);
  return all;
}

StatusOr<std::vector<Context>> ExperimentClient::Everything() {
  const std::string filter =
      Format(R"(schema_title="{}" OR schema_title="{}" OR schema_title="{}")",
             spec::kExperimentSchema, spec::kRunSchema, kPipelineRunSchema);
  ASSIGN_OR_RETURN(auto all, List<Context>(Filtered(contexts_, filter), "contexts"));
  return OldestFirst(std::move(all));
}

StatusOr<Context> ExperimentClient::Find(const std::string& reference) {
  const std::string name = reference.starts_with("projects/")
                               ? PercentEncodePath(reference)
                               : Format("{}/{}", contexts_, PercentEncode(reference));
  const StatusOr<Json> found = connection_->Call("GET", "/v1/" + name);
  if (found.ok() && JsonString(*found, "schemaTitle") == spec::kExperimentSchema)
    return MessageFrom<Context>(*found);
  if (!absl::IsNotFound(found.status()) && !absl::IsInvalidArgument(found.status()) &&
      !absl::IsUnimplemented(found.status()))
    RETURN_IF_ERROR(found.status());
  return NotFound(
      "There is no experiment {} in this project and region. `shunter experiments list` shows "
      "them.",
      Quoted(reference));
}

StatusOr<std::vector<Context>> ExperimentClient::RunsOf(const Context& experiment) {
  const std::string filter =
      Format(R"((schema_title="{}" OR schema_title="{}") AND parent_contexts:"{}")",
             spec::kRunSchema, kPipelineRunSchema, experiment.name());
  ASSIGN_OR_RETURN(auto runs,
                   List<Context>(Filtered(ParentOf(experiment.name()), filter), "contexts"));
  for (Context& run : runs) {
    if (run.schema_title() == kPipelineRunSchema) RETURN_IF_ERROR(AddPipelineResults(run));
  }
  return OldestFirst(std::move(runs));
}

Status ExperimentClient::AddPipelineResults(Context& run) {
  const auto in_run = [&](const std::string& collection, std::string_view schema) {
    return Filtered(Format("{}/{}", resource::ParentNameOf(run.name()), collection),
                    Format(R"(schema_title="{}" AND in_context("{}"))", schema, run.name()));
  };
  ASSIGN_OR_RETURN(const auto executions,
                   List<vertex::Execution>(in_run("executions", "system.Run"), "executions"));
  ASSIGN_OR_RETURN(const auto metrics,
                   List<vertex::Artifact>(in_run("artifacts", "system.Metrics"), "artifacts"));
  auto& metadata = *run.mutable_metadata()->mutable_fields();
  auto& parameters = *metadata[spec::kParametersKey].mutable_struct_value()->mutable_fields();
  for (const vertex::Execution& execution : executions) {
    metadata[spec::kStateKey].set_string_value(vertex::Execution::State_Name(execution.state()));
    for (const auto& [key, value] : execution.metadata().fields()) {
      if (std::string_view name = key; ConsumePrefix(name, "input:"))
        parameters[std::string(name)] = value;
    }
  }
  for (const vertex::Artifact& artifact : metrics)
    metadata[spec::kMetricsKey].mutable_struct_value()->MergeFrom(artifact.metadata());
  return OkStatus();
}

StatusOr<std::vector<ExperimentClient::Series>> ExperimentClient::SeriesOf(const Context& run) {
  const StatusOr<Json> link =
      connection_->Call("GET", "/v1/" + spec::BoardRunArtifactOf(run.name()));
  if (absl::IsNotFound(link.status())) return std::vector<Series>();
  RETURN_IF_ERROR(link.status());
  const std::string board_run = JsonString(JsonField(*link, "metadata"), spec::kBoardRunKey);
  return List<Series>(Format("/v1/{}/timeSeries?pageSize=1000", board_run),
                      "tensorboardTimeSeries");
}

StatusOr<vertex::TimeSeriesData> ExperimentClient::Read(const Series& series, int most) {
  ASSIGN_OR_RETURN(const Json answer,
                   connection_->Call("GET", Format("/v1/{}:read?maxDataPoints={}&prettyPrint=false",
                                                   series.name(), most)));
  if (!answer.contains("timeSeriesData")) return vertex::TimeSeriesData();
  return MessageFrom<vertex::TimeSeriesData>(answer["timeSeriesData"]);
}

StatusOr<Strings> ExperimentClient::BlobsOf(const Series& series,
                                            const vertex::TimeSeriesDataPoint& point) {
  Strings blobs;
  for (const vertex::TensorboardBlob& blob : point.blobs().values()) {
    ASSIGN_OR_RETURN(const http::ClientResponse response,
                     connection_->Send({.url = Format("/v1/{}:readBlobData?blobIds={}",
                                                      series.name(), PercentEncode(blob.id()))}));
    // The answer is a list of messages, each with a part of the blob.
    ASSIGN_OR_RETURN(const Json stream,
                     ParseJsonObject(Format(R"({{"parts":{}}})", response.body)));
    std::string& bytes = blobs.emplace_back();
    for (const Json& part : stream["parts"]) {
      for (const Json& piece : JsonField(part, "blobs"))
        bytes += Base64Decode(JsonString(piece, "data")).value_or("");
    }
  }
  return blobs;
}

}  // namespace shunter::client
