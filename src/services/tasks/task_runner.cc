#include "services/tasks/task_runner.h"

#include "api/resource/names.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/batch_prediction_job.pb.h"
#include "services/models/batch/batch_service.h"
#include "services/models/registry.h"
#include "services/storage/bucket_access.h"
#include "services/tasks/executor_input.h"
#include "services/tasks/google_components.h"
#include "services/tasks/task_folder.h"
#include "services/tasks/task_job.h"
#include "services/tuning/records.h"

namespace shunter::tasks {
namespace {

using Phase = Observation::Phase;

bool IsIn(std::string_view collection, const std::string& child) {
  return BaseName(ParentOf(child)) == collection;
}

bool IsOperation(const std::string& child) { return IsIn("operations", child); }
bool IsBatchJob(const std::string& child) { return IsIn(models::kBatchJobs, child); }

Phase PhaseOf(vertex::JobState state) {
  switch (state) {
    case vertex::JOB_STATE_QUEUED:
    case vertex::JOB_STATE_PENDING:
      return Phase::kWaiting;
    case vertex::JOB_STATE_SUCCEEDED:
    case vertex::JOB_STATE_PARTIALLY_SUCCEEDED:
      return Phase::kSucceeded;
    case vertex::JOB_STATE_CANCELLED:
      return Phase::kCancelled;
    default:
      return spec::HasEnded(state) ? Phase::kFailed : Phase::kRunning;
  }
}

StatusOr<Observation> ObserveOperation(store::Store& store, const std::string& child) {
  ASSIGN_OR_RETURN(const auto operation, store.Get<Operation>(child));
  if (!operation.done()) return Observation{.phase = Phase::kRunning};
  if (!operation.has_error()) return Observation{.phase = Phase::kSucceeded};
  const bool cancelled = operation.error().code() == static_cast<int>(StatusCode::kCancelled);
  return Observation{.phase = cancelled ? Phase::kCancelled : Phase::kFailed,
                     .error = operation.error()};
}

StatusOr<Observation> ObserveChild(const Parts& parts, const std::string& child) {
  if (IsOperation(child)) return ObserveOperation(*parts.store, child);
  if (IsBatchJob(child)) {
    ASSIGN_OR_RETURN(const vertex::BatchPredictionJob job, parts.batch_predictions->Get(child));
    return Observation{.phase = PhaseOf(job.state()),
                       .error = job.error(),
                       .main_job = models::CustomJobNameOf(child)};
  }
  ASSIGN_OR_RETURN(const spec::AnyJob job, parts.store->ReadFor([&](const store::Snapshot& all) {
    return tuning::GetBareJob(all, child);
  }));
  Observation seen{
      .phase = PhaseOf(job.common.state()), .error = job.common.error(), .main_job = child};
  if (job.common.has_start_time()) seen.start_time = job.common.start_time();
  return seen;
}

// The task's folder on this machine. The service reads and writes there for the run's owner, with
// no more than a job's rights.
StatusOr<std::string> OpenFolder(const Parts& parts, const Run& run, const Task& task) {
  const std::string uri = FolderOf(run, task);
  RETURN_IF_ERROR(resource::ParseObjectUri(uri).status());
  const std::string bucket = storage::BucketOfUri(uri);
  RETURN_IF_ERROR(storage::AuthorizeUse(*parts.buckets, {.member = run.caller.member}, bucket,
                                        storage::Use::kWrite));
  RETURN_IF_ERROR(parts.buckets->EnsureExists(bucket, run.caller.member));
  return parts.paths->FolderOfUri(uri);
}

}  // namespace

StatusOr<Launch> TaskRunner::Prepare(const Run& run, const Task& task) const {
  ASSIGN_OR_RETURN(const GoogleComponent* google,
                   FindGoogleComponent(*task.component->AsContainer()));
  ASSIGN_OR_RETURN(const std::string folder, OpenFolder(parts_, run, task));
  ASSIGN_OR_RETURN(const Json executor_input, ExecutorInputOf(run, task));
  RETURN_IF_ERROR(PrepareFolder(folder, task));
  if (google != nullptr) return PrepareGoogleTask(*google, parts_, run, task, executor_input);

  ASSIGN_OR_RETURN(const vertex::CustomJob job,
                   JobOfTask(run, task, executor_input, *parts_.machine_table));
  const std::string parent =
      Format("projects/{}/locations/{}", run.facts.project, run.facts.location);
  ASSIGN_OR_RETURN(jobs::JobRecord record, parts_.jobs->PrepareCustomJob(run.caller, parent, job));
  return Launch{.job = std::move(record)};
}

Status TaskRunner::StartJobs(std::vector<jobs::JobRecord> records,
                             const std::function<Status(store::Transaction&)>& also) const {
  return parts_.jobs->Submit(records, also);
}

TaskRunner::Subscription TaskRunner::Subscribe(const std::string& child,
                                               std::function<void()> wake) const {
  if (IsOperation(child)) return parts_.operation_events->OnDone(child, std::move(wake));
  return parts_.events->OnJob(child, [wake = std::move(wake)](const jobs::JobEvent&) { wake(); });
}

StatusOr<Observation> TaskRunner::Observe(const std::string& child) const {
  StatusOr<Observation> observation = ObserveChild(parts_, child);
  if (!absl::IsNotFound(observation.status())) return observation;
  return Observation{
      .phase = Phase::kFailed,
      .error = rpc::ToProto(NotFound("{} was deleted before its end was seen.", child))};
}

Status TaskRunner::Cancel(const rpc::Caller& caller, const std::string& child) const {
  if (IsOperation(child)) return UnlessNotFound(parts_.registry->CancelTransfer(child));
  if (IsBatchJob(child)) return UnlessNotFound(parts_.batch_predictions->Cancel(caller, child));
  return UnlessNotFound(parts_.all_jobs->Cancel(caller, child));
}

StatusOr<Outputs> TaskRunner::ReadOutputs(const Run& run, const Task& task,
                                          const std::string& child) const {
  ASSIGN_OR_RETURN(const GoogleComponent* google,
                   FindGoogleComponent(*task.component->AsContainer()));
  ASSIGN_OR_RETURN(const std::string folder, OpenFolder(parts_, run, task));
  if (google != nullptr)
    RETURN_IF_ERROR(WriteLauncherOutputs(*google, parts_, task, child, folder));
  return ReadFolder(folder, task);
}

}  // namespace shunter::tasks
