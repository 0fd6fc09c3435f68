#include "jobs/job_service.h"

#include <absl/strings/ascii.h>
#include <google/protobuf/empty.pb.h>

#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "google/rpc/error_details.pb.h"
#include "jobs/roster.h"
#include "operations/operations.h"
#include "resource/fields.h"
#include "resource/names.h"
#include "spec/check_job.h"
#include "store/list.h"

namespace shunter::jobs {
namespace {

using google::protobuf::Empty;

constexpr std::string_view kCollection = "customJobs";
constexpr size_t kLargestJob = size_t{1} << 20U;

std::string SnakeCase(std::string_view path) {
  std::string snake;
  for (const char c : path) {
    if (absl::ascii_isupper(c)) snake += '_';
    snake += absl::ascii_tolower(c);
  }
  return snake;
}

// In the shape that Vertex gives it.
Status Refusal(const spec::Diagnostics& diagnostics) {
  std::string message = "List of found errors:";
  google::rpc::BadRequest details;
  for (const spec::Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity != spec::Severity::kError) continue;
    auto* violation = details.add_field_violations();
    violation->set_field(SnakeCase(diagnostic.path));
    violation->set_description(diagnostic.message);
    message += Format("\t{}.Field: {}; Message: {}", details.field_violations_size(),
                      violation->field(), diagnostic.message);
  }
  Status status = absl::InvalidArgumentError(message);
  rpc::AddDetail(status, details);
  return status;
}

// Only what a caller may set is taken, so a job that was read back can be sent again.
vertex::CustomJob NewJob(const std::string& name, const vertex::CustomJob& requested) {
  vertex::CustomJob job;
  job.set_name(name);
  job.set_display_name(requested.display_name());
  *job.mutable_job_spec() = requested.job_spec();
  *job.mutable_labels() = requested.labels();
  if (requested.has_encryption_spec()) *job.mutable_encryption_spec() = requested.encryption_spec();
  job.set_state(vertex::JOB_STATE_QUEUED);
  *job.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *job.mutable_update_time() = job.create_time();
  return job;
}

StatusOr<vertex::ListCustomJobsResponse> List(store::Store& store,
                                              const vertex::ListCustomJobsRequest& request) {
  std::string parent = "projects/*";
  if (request.parent() != resource::kEverywhere) {
    ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
    parent = place.Parent();
  }
  vertex::ListCustomJobsResponse response;
  RETURN_IF_ERROR(store::List(store, Format("{}/{}", parent, kCollection), request, response));
  return response;
}

StatusOr<google::longrunning::Operation> Delete(const JobService::Parts& parts,
                                                const vertex::CustomJob& job) {
  if (!spec::HasEnded(job.state())) {
    return FailedPrecondition(
        "The job {} is {}. Cancel it and wait for its end before deleting it.", job.name(),
        vertex::JobState_Name(job.state()));
  }
  vertex::DeleteOperationMetadata metadata;
  *metadata.mutable_generic_metadata()->mutable_create_time() = resource::ToTimestamp(NowNanos());
  *metadata.mutable_generic_metadata()->mutable_update_time() =
      metadata.generic_metadata().create_time();
  google::longrunning::Operation operation;
  RETURN_IF_ERROR(parts.store->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(operation, operations::RecordDone(transaction, ParentOf(ParentOf(job.name())),
                                                       metadata, Empty()));
    return transaction.Delete(job.name());
  }));
  LogIfError(RemoveTree(parts.planner->LogFolderOf(job.name())));
  LogIfError(RemoveTree(parts.planner->RescueFolderOf(job.name())));
  return operation;
}

}  // namespace

StatusOr<vertex::CustomJob> JobService::Create(const rpc::Caller& caller, const std::string& parent,
                                               const vertex::CustomJob& requested) const {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(parent));
  if (requested.ByteSizeLong() > kLargestJob) {
    return InvalidArgument(
        "The job is over the limit of {} bytes. Pass large values as files in a bucket.",
        kLargestJob);
  }
  if (const auto found = spec::CheckJob(requested, *parts_.machine_table); spec::HasErrors(found))
    return Refusal(found);
  RETURN_IF_ERROR(parts_.machine->CheckFits(requested.job_spec()));

  const std::string id = resource::NewId();
  JobRecord record{.job = NewJob(Format("{}/{}/{}", place.Parent(), kCollection, id), requested)};
  record.run.set_name(RunNameOf(id));
  record.run.set_job(record.job.name());
  ASSIGN_OR_RETURN(const StringMap environment, parts_.environment_of(caller));
  record.run.mutable_host_environment()->insert(environment.begin(), environment.end());

  const StatusOr<executor::Gang> gang = parts_.planner->Plan(record.job, record.run);
  if (gang.ok()) RETURN_IF_ERROR(parts_.executor->Validate(*gang));
  RETURN_IF_ERROR(parts_.projects->Use(place.project).status());
  if (!gang.ok()) {
    // A valid job that cannot run here fails at once, without waiting its turn.
    Abandon(record, gang.status());
    LogIfError(logs::AppendServiceLines(parts_.planner->LogFolderOf(record.job.name()),
                                        Finish(record, NowNanos()).lines));
  } else if (const auto output = resource::ParseObjectUri(
                 requested.job_spec().base_output_directory().output_uri_prefix());
             output.ok()) {
    RETURN_IF_ERROR(parts_.buckets->EnsureExists(output->bucket));
  }
  vertex::CustomJob job = record.job;
  RETURN_IF_ERROR(parts_.reconciler->Submit(std::move(record)));
  return job;
}

StatusOr<vertex::CustomJob> JobService::Get(const std::string& name) const {
  ASSIGN_OR_RETURN(const resource::Name parsed, resource::ParseNameIn(kCollection, name));
  return parts_.store->Get<vertex::CustomJob>(parsed.Canonical());
}

bool JobService::IsLiveAttempt(const std::string& attempt_id) const {
  const std::string id = JobIdOfAttempt(attempt_id);
  const StatusOr<JobRun> run = parts_.store->Get<JobRun>(RunNameOf(id));
  if (!run.ok() || AttemptIdOf(id, run->attempt()) != attempt_id) return false;
  const StatusOr<vertex::CustomJob> job = Get(run->job());
  return job.ok() && !spec::HasEnded(job->state());
}

void JobService::AddMethods(rpc::MethodTable& methods) {
  const auto method = [](std::string_view name) {
    return Format("google.cloud.aiplatform.v1.JobService/{}", name);
  };
  methods.Add<vertex::CreateCustomJobRequest>(
      method("CreateCustomJob"), [this](const rpc::Caller& caller, const auto& request) {
        return Create(caller, request.parent(), request.custom_job());
      });
  methods.Add<vertex::GetCustomJobRequest>(
      method("GetCustomJob"),
      [this](const rpc::Caller&, const auto& request) { return Get(request.name()); });
  methods.Add<vertex::ListCustomJobsRequest>(
      method("ListCustomJobs"),
      [this](const rpc::Caller&, const auto& request) { return List(*parts_.store, request); });
  methods.Add<vertex::CancelCustomJobRequest>(
      method("CancelCustomJob"),
      [this](const rpc::Caller&, const auto& request) -> StatusOr<Empty> {
        ASSIGN_OR_RETURN(const vertex::CustomJob job, Get(request.name()));
        RETURN_IF_ERROR(parts_.reconciler->Cancel(job.name()));
        return Empty();
      });
  methods.Add<vertex::DeleteCustomJobRequest>(
      method("DeleteCustomJob"),
      [this](const rpc::Caller&, const auto& request) -> StatusOr<google::longrunning::Operation> {
        ASSIGN_OR_RETURN(const vertex::CustomJob job, Get(request.name()));
        return Delete(parts_, job);
      });
}

}  // namespace shunter::jobs
