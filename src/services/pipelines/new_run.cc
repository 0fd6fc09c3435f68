#include "services/pipelines/new_run.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/operations/refusal.h"
#include "api/pipeline/check.h"
#include "api/pipeline/inputs.h"
#include "api/pipeline/labels.h"
#include "api/resource/beta_fields.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/check_job.h"
#include "base/crypto.h"
#include "base/file.h"
#include "services/pipelines/graph.h"
#include "services/pipelines/lineage.h"
#include "services/pipelines/records.h"
#include "services/storage/bucket_access.h"
#include "services/tracking/metadata/graph.h"

namespace shunter::pipelines {
namespace {

// Vertex sets it on a pipeline job, and on all that the job makes.
constexpr const char* kBillingLabel = "vertex-ai-pipelines-run-billing-id";

bool IsJobId(std::string_view id) {
  return resource::IsId(id) && absl::ascii_isalpha(id.front()) && !Contains(id, "_");
}

// As the SDK makes them, with an end that keeps runs of the same second apart.
std::string NewJobId(const std::string& pipeline_name) {
  constexpr size_t kLongestStem = 100;
  std::string time = FormatTimestamp(NowNanos()).substr(0, std::strlen("2030-01-01T00:00:00"));
  std::erase_if(time, [](char c) { return !absl::ascii_isdigit(c); });
  return Format("{}-{}-{}",
                IsJobId(pipeline_name) ? pipeline_name.substr(0, kLongestStem) : "pipeline", time,
                RandomHex(3));
}

std::string RootFolderOf(const vertex::PipelineJob& job, const pipeline::Pipeline& pipeline) {
  const std::string& given = job.runtime_config().gcs_output_directory();
  std::string root = given.empty() ? pipeline.default_root : given;
  while (root.ends_with('/')) root.pop_back();
  return root;
}

Status CheckFields(const vertex::CreatePipelineJobRequest& request,
                   const vertex::PipelineJob& job) {
  constexpr size_t kLargestJob = size_t{3} << 20U;
  spec::Diagnostics diagnostics;
  const spec::Site top(&diagnostics, "");
  if (const std::string& id = request.pipeline_job_id(); !id.empty() && !IsJobId(id)) {
    top.Field("pipelineJobId")
        .Error("is {}. Use a letter, and then up to 127 letters, digits and hyphens.", Quoted(id));
  }
  if (!job.display_name().empty())
    spec::CheckDisplayName(job.display_name(), top.Field("displayName"));
  spec::CheckLabels(job.labels(), top.Field("labels"));
  if (job.pipeline_spec().fields().empty()) {
    top.Field("pipelineSpec")
        .Error("is missing. Send the compiled pipeline itself; shunter fetches no templateUri.");
  }
  if (constexpr int kRerunConfigs = 30; resource::HasBetaField(job, kRerunConfigs)) {
    top.Field("pipelineTaskRerunConfigs")
        .Error("is not supported. `shunter jobs retry RUN --resume` goes on from a failure.");
  }
  if (job.ByteSizeLong() > kLargestJob) {
    top.Field("pipelineJob")
        .Error("is over the limit of {} bytes. Pass large values as files in a bucket.",
               kLargestJob);
  }
  return operations::Refusal(diagnostics);
}

vertex::PipelineJob WhatCallerMaySet(vertex::PipelineJob job) {
  job.clear_start_time();
  job.clear_end_time();
  job.clear_job_detail();
  job.clear_error();
  job.clear_template_metadata();
  job.clear_schedule_name();
  job.mutable_labels()->erase(std::string(pipeline::kResumesLabel));
  job.set_state(vertex::PIPELINE_STATE_PENDING);
  *job.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *job.mutable_update_time() = job.create_time();
  return job;
}

StatusOr<std::string> RunToResume(store::Store& store, const std::string& member,
                                  const vertex::CreatePipelineJobRequest& request) {
  const auto& labels = request.pipeline_job().labels();
  const auto label = labels.find(std::string(pipeline::kResumesLabel));
  if (label == labels.end()) return "";
  ASSIGN_OR_RETURN(std::string name, PipelineJobs().NameFor(request.parent(), label->second));
  ASSIGN_OR_RETURN(const auto earlier, store.Get<vertex::PipelineJob>(name));
  if (OwnerOf(earlier) != member) {
    return PermissionDenied("Only the owner of the pipeline job {} may resume it. Run it afresh.",
                            label->second);
  }
  if (HasEnded(earlier.state())) return name;
  return FailedPrecondition("The pipeline job {} has not ended, so it cannot be resumed.",
                            label->second);
}

Status AddInputArtifacts(store::Store& store, const vertex::PipelineJob& job,
                         PipelineValues& inputs) {
  for (const auto& [key, given] : job.runtime_config().input_artifacts()) {
    const std::string& id = given.artifact_id();
    const std::string name =
        Contains(id, "/") ? id : Format("{}/artifacts/{}", MetadataStoreOf(job.name()), id);
    const auto artifact = metadata::Artifacts().Get<vertex::Artifact>(store, name);
    if (!artifact.ok()) {
      return {artifact.status().code(), Format("runtimeConfig.inputArtifacts[{}]: {}", Quoted(key),
                                               MessageOf(artifact.status()))};
    }
    *(*inputs.mutable_artifacts())[key].add_artifacts() = *artifact;
  }
  return OkStatus();
}

}  // namespace

StatusOr<NewRun> PrepareRun(const Parts& parts, const std::string& member,
                            const vertex::CreatePipelineJobRequest& request, Nanos schedule_time) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
  NewRun made{.job = WhatCallerMaySet(request.pipeline_job())};
  vertex::PipelineJob& job = made.job;
  RETURN_IF_ERROR(CheckFields(request, job));
  ASSIGN_OR_RETURN(const pipeline::Pipeline pipeline, pipeline::ReadPipeline(job.pipeline_spec()));
  made.pipeline_name = pipeline.name;
  const std::string& id = request.pipeline_job_id();
  job.set_name(
      Format("{}/{}/{}", place.Parent(), kPipelineJobs, id.empty() ? NewJobId(pipeline.name) : id));

  // It leaves room for the ids of the tasks, which count up from it.
  constexpr int64_t kRoom = 1'000'000;
  const int64_t root_id = std::min(ParseInt(resource::NewId()).value_or(0), INT64_MAX - kRoom);
  jobs::RecordSubmitter({.member = member}, *job.mutable_labels());
  (*job.mutable_labels())[kBillingLabel] = std::to_string(root_id);
  made.run.set_name(RunNameOf(root_id));
  made.run.set_job(job.name());
  made.run.set_schedule_nanos(schedule_time);
  ASSIGN_OR_RETURN(*made.run.mutable_resumes(), RunToResume(*parts.store, member, request));

  ASSIGN_OR_RETURN(const std::string project_id, parts.projects->Use(place.project));
  const pipeline::Facts facts = FactsOfRun(job, made.run, pipeline, project_id);
  if (const auto root = resource::ParseObjectUri(facts.root); !root.ok()) {
    return InvalidArgument(
        "runtimeConfig.gcsOutputDirectory is {}. Give the pipeline a root such as "
        "gs://BUCKET/PATH.",
        Quoted(facts.root));
  }
  made.root_bucket = storage::BucketOfUri(facts.root);
  RETURN_IF_ERROR(storage::AuthorizeUse(*parts.buckets, {.member = member}, made.root_bucket,
                                        storage::Use::kWrite));

  ASSIGN_OR_RETURN(const Json parameters,
                   pipeline::ResolveRunInputs(pipeline, job.runtime_config(), facts));
  PipelineValues inputs;
  *inputs.mutable_parameters() = pipeline::ToStruct(parameters).fields();
  RETURN_IF_ERROR(AddInputArtifacts(*parts.store, job, inputs));
  made.root = RootTask(job.name(), root_id, std::move(inputs), NowNanos());
  made.root.set_execution(ExecutionNameOf(job.name(), root_id));
  return made;
}

int64_t RootIdOf(const vertex::PipelineJob& job) {
  const auto label = job.labels().find(kBillingLabel);
  return label == job.labels().end() ? 0 : ParseInt(label->second).value_or(0);
}

pipeline::Facts FactsOfRun(const vertex::PipelineJob& job, const PipelineRun& run,
                           const pipeline::Pipeline& pipeline, const std::string& project_id) {
  const Nanos created = resource::FromTimestamp(job.create_time());
  return {
      .job_name = BaseName(job.name()),
      .job_resource_name = job.name(),
      .job_uuid = BaseName(run.name()),
      .create_time = FormatTimestamp(created),
      .schedule_time = FormatTimestamp(run.schedule_nanos() == 0 ? created : run.schedule_nanos()),
      .root = RootFolderOf(job, pipeline),
      .project = project_id,
      .location = BaseName(resource::LocationOf(job.name())),
      .service_account = job.service_account(),
      .network = job.network(),
      .encryption_key_name = job.encryption_spec().kms_key_name()};
}

}  // namespace shunter::pipelines
