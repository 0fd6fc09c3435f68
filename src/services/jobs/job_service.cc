#include "services/jobs/job_service.h"

#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/spec/check_job.h"
#include "api/spec/tracking_names.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "services/jobs/job_access.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {

const operations::Kind& CustomJobs() {
  static const operations::Kind kKind(vertex::CustomJob::default_instance(),
                                      {std::string(spec::kCustomJobs)});
  return kKind;
}

JobRecord NewRecord(const std::string& parent, const vertex::CustomJob& requested) {
  const std::string id = resource::NewId();
  JobRecord record;
  vertex::CustomJob& job = record.job;
  job.set_name(Format("{}/{}/{}", parent, spec::kCustomJobs, id));
  job.set_display_name(requested.display_name());
  *job.mutable_job_spec() = requested.job_spec();
  spec::ExpandTrackingNames(parent, *job.mutable_job_spec());
  // As on Vertex, a job that names only an experiment gets a run of its own in it.
  if (const std::string& experiment = job.job_spec().experiment();
      !experiment.empty() && job.job_spec().experiment_run().empty())
    job.mutable_job_spec()->set_experiment_run(spec::RunOfJob(experiment, id));
  *job.mutable_labels() = requested.labels();
  if (requested.has_encryption_spec()) *job.mutable_encryption_spec() = requested.encryption_spec();
  job.set_state(vertex::JOB_STATE_QUEUED);
  *job.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *job.mutable_update_time() = job.create_time();
  record.run.set_name(RunNameOf(id));
  record.run.set_job(job.name());
  return record;
}

void RecordSubmitter(const rpc::Caller& caller,
                     google::protobuf::Map<std::string, std::string>& labels) {
  const std::string label(spec::kSubmitterLabel);
  labels.erase(label);
  labels.erase(std::string(spec::kCancellerLabel));
  if (!caller.member.empty()) labels[label] = caller.member;
}

StatusOr<JobRecord> JobService::Prepare(const rpc::Caller& caller, const resource::Name& place,
                                        const spec::AnyJob& job) const {
  const vertex::CustomJobSpec& job_spec = job.common.job_spec();
  RETURN_IF_ERROR(operations::Refusal(spec::CheckJob(job, *parts_.machine_table, job.SpecField())));
  RETURN_IF_ERROR(parts_.machine->CheckFits(job_spec));
  RETURN_IF_ERROR(parts_.check_group(job_spec.persistent_resource_id()));

  JobRecord record = NewRecord(place.Parent(), job.common);
  RETURN_IF_ERROR(AuthorizeWhatJobNames(caller.member, record.job.job_spec(), *parts_.buckets));
  // A member's job is shown this bucket read-only, and so must not be able to make it.
  if (!caller.member.empty())
    RETURN_IF_ERROR(parts_.buckets->EnsureExists(std::string(spec::kCodeBucket)));
  ASSIGN_OR_RETURN(const StringMap environment, parts_.environment_of(caller));
  record.run.mutable_host_environment()->insert(environment.begin(), environment.end());
  RETURN_IF_ERROR(parts_.projects->Use(place.project).status());
  if (const auto software = parts_.machine->SoftwareByPool(job_spec); !software.ok()) {
    Abandon(record, software.status());
  } else if (const auto output = resource::ParseObjectUri(spec::OutputOf(job_spec)); output.ok()) {
    RETURN_IF_ERROR(parts_.buckets->EnsureExists(output->bucket, caller.member));
  }
  return record;
}

StatusOr<JobRecord> JobService::PrepareCustomJob(const rpc::Caller& caller,
                                                 const std::string& parent,
                                                 const vertex::CustomJob& requested) const {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(parent));
  RETURN_IF_ERROR(operations::CheckSize(requested));
  ASSIGN_OR_RETURN(JobRecord record, Prepare(caller, place, {.common = requested}));
  // A copy of a trial's job is no trial.
  record.job.mutable_labels()->erase(std::string(spec::kTuningJobLabel));
  RecordSubmitter(caller, *record.job.mutable_labels());
  return record;
}

Status JobService::Submit(std::span<JobRecord> records,
                          const std::function<Status(store::Transaction&)>& also) const {
  std::map<std::string, std::vector<logs::ServiceLine>> last_lines;
  Status stored = [&] {
    for (JobRecord& record : records) {
      // A valid job that cannot run here fails at once, without waiting its turn.
      if (record.run.has_verdict()) {
        last_lines[record.job.name()] = Finish(record, NowNanos()).lines;
      } else {
        RETURN_IF_ERROR(parts_.secrets->Keep(record.job, record.run.host_environment()));
      }
      StripSecrets(*record.run.mutable_host_environment());
    }
    return parts_.reconciler->Submit(records, also);
  }();
  if (!stored.ok()) {
    for (const JobRecord& record : records) parts_.secrets->Forget(record.job.name());
    return stored;
  }
  for (const auto& [name, lines] : last_lines) {
    if (!lines.empty())
      LogIfError(logs::AppendServiceLines(parts_.paths->LogFolderOf(name), lines));
  }
  return OkStatus();
}

StatusOr<vertex::CustomJob> JobService::Create(const rpc::Caller& caller, const std::string& parent,
                                               const vertex::CustomJob& requested,
                                               const AlsoStore& also) const {
  ASSIGN_OR_RETURN(JobRecord record, PrepareCustomJob(caller, parent, requested));
  RETURN_IF_ERROR(Submit({&record, 1}, [&](store::Transaction& transaction) {
    return also ? also(transaction, record.job) : OkStatus();
  }));
  return std::move(record.job);
}

StatusOr<JobSnapshot> JobService::SnapshotOf(const Json& request) const {
  ASSIGN_OR_RETURN(const vertex::CustomJob job, Get(JsonString(request, "name")));
  return JobSnapshot{.name = job.name(), .state = job.state(), .json = resource::ToJson(job)};
}

StatusOr<vertex::CustomJob> JobService::Get(const std::string& name) const {
  return CustomJobs().Get<vertex::CustomJob>(*parts_.store, name);
}

std::optional<rpc::Caller> JobService::CallerOfAttempt(const std::string& attempt_id) const {
  const std::string id = JobIdOfAttempt(attempt_id);
  const StatusOr<JobRun> run = parts_.store->Get<JobRun>(RunNameOf(id));
  if (!run.ok() || AttemptIdOf(id, run->attempt()) != attempt_id) return std::nullopt;
  StatusOr<vertex::CustomJob> job = Get(run->job());
  if (!job.ok() || spec::HasEnded(job->state())) return std::nullopt;
  return rpc::Caller{.shell = run->name(),
                     .member = (*job->mutable_labels())[std::string(spec::kSubmitterLabel)]};
}

StatusOr<std::optional<StringMap>> JobService::InheritedEnvironment(
    const rpc::Caller& caller) const {
  if (!caller.shell.starts_with(RunNameOf(""))) return std::nullopt;
  ASSIGN_OR_RETURN(JobRun run, parts_.store->Get<JobRun>(caller.shell));
  ASSIGN_OR_RETURN(const vertex::CustomJob job, Get(run.job()));
  RETURN_IF_ERROR(parts_.secrets->Restore(job, *run.mutable_host_environment()));
  return StringMap(run.host_environment().begin(), run.host_environment().end());
}

void JobService::AddMethods(rpc::MethodTable& methods) {
  methods.Add<vertex::CreateCustomJobRequest>(
      "google.cloud.aiplatform.v1.JobService/CreateCustomJob",
      [this](const rpc::Caller& caller, const auto& request) {
        return Create(caller, request.parent(), request.custom_job());
      });
}

}  // namespace shunter::jobs
