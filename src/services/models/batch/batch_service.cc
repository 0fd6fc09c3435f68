#include "services/models/batch/batch_service.h"

#include <google/protobuf/empty.pb.h>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/store/owners.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "node/serving/batch_output.h"
#include "services/models/batch/batch_request.h"
#include "services/models/serving_job.h"
#include "services/models/uris.h"
#include "services/models/versions.h"

namespace shunter::models {
namespace {

using Job = BatchService::Job;

const operations::Kind& BatchJobs() {
  static const operations::Kind kKind(Job::default_instance(), {std::string(kBatchJobs)});
  return kKind;
}

bool IsLiveBatch(const Job& job) { return !spec::HasEnded(job.state()); }

// Only what a caller may set, so that a job which was read back can be sent again.
Job NewJobFrom(Job job) {
  job.clear_model_version_id();
  job.clear_error();
  job.clear_partial_failures();
  job.clear_resources_consumed();
  job.clear_completion_stats();
  job.clear_start_time();
  job.clear_end_time();
  return job;
}

// The model that a job names, with the folder to serve it from as its artifactUri.
StatusOr<vertex::Model> ModelToServe(const store::Snapshot& snapshot, const Job& job) {
  vertex::Model model;
  if (job.has_unmanaged_container_model()) {
    model.set_display_name("model");
    model.set_artifact_uri(job.unmanaged_container_model().artifact_uri());
    *model.mutable_container_spec() = job.unmanaged_container_model().container_spec();
    return model;
  }
  ASSIGN_OR_RETURN(model, GetModel(snapshot, job.model()));
  ASSIGN_OR_RETURN(*model.mutable_artifact_uri(), FilesOf(snapshot, model));
  return model;
}

void CopyState(const vertex::CustomJob& work, Job& job) {
  job.set_state(work.state());
  *job.mutable_update_time() = work.update_time();
  if (work.has_start_time()) *job.mutable_start_time() = work.start_time();
  if (work.has_end_time()) *job.mutable_end_time() = work.end_time();
  if (work.has_error()) *job.mutable_error() = work.error();
  // Vertex gives -1 where it is not known how many rows are left.
  if (!IsLiveBatch(job) && job.state() != vertex::JOB_STATE_SUCCEEDED)
    job.mutable_completion_stats()->set_incomplete_count(-1);
}

// Another thread may have stored a later state than `work` has.
void CatchUp(const vertex::CustomJob& work, Job& job) {
  if (spec::HasEnded(work.state()) ||
      resource::FromTimestamp(work.update_time()) >= resource::FromTimestamp(job.update_time()))
    CopyState(work, job);
}

serving::Progress ProgressOf(const jobs::JobPaths& paths, const Job& job) {
  serving::Progress all;
  for (int rank = 0; rank < ReplicasOf(job); ++rank) {
    const auto one = serving::ReadProgress(paths.FolderOfUri(WorkFolderOf(job)), rank);
    if (!one.ok()) continue;
    // The job's own code can write to these files.
    all.succeeded += std::clamp<int64_t>(one->succeeded, 0, INT64_MAX >> 16U);
    all.failed += std::clamp<int64_t>(one->failed, 0, INT64_MAX >> 16U);
    all.first_errors.insert(all.first_errors.end(), one->first_errors.begin(),
                            one->first_errors.end());
    all.first_errors.resize(std::min(all.first_errors.size(), serving::kMaxReportedErrors));
  }
  return all;
}

// Counts only grow, so lower ones come from a folder that is being removed.
void CopyProgress(const serving::Progress& progress, Job& job) {
  constexpr size_t kLongestFailure = 2000;
  vertex::CompletionStats& counts = *job.mutable_completion_stats();
  if (progress.succeeded + progress.failed <= counts.successful_count() + counts.failed_count())
    return;
  counts.set_successful_count(progress.succeeded);
  counts.set_failed_count(progress.failed);
  job.clear_partial_failures();
  for (const std::string& error : progress.first_errors) {
    *job.add_partial_failures() =
        rpc::ToProto(InvalidArgument("{}", FirstCodePoints(error, kLongestFailure)));
  }
}

StatusOr<vertex::CustomJob> WorkOf(const store::Snapshot& snapshot, const std::string& name) {
  StatusOr<vertex::CustomJob> work = snapshot.Get<vertex::CustomJob>(CustomJobNameOf(name));
  if (!absl::IsNotFound(work.status())) return work;
  vertex::CustomJob gone;
  gone.set_state(vertex::JOB_STATE_FAILED);
  *gone.mutable_update_time() = resource::ToTimestamp(NowNanos());
  *gone.mutable_end_time() = gone.update_time();
  *gone.mutable_error() =
      rpc::ToProto(NotFound("Its custom job was deleted before its end was seen."));
  return gone;
}

// Stores a change to a job that has not ended.
StatusOr<Job> ChangeLive(store::Store& store, const std::string& name,
                         const std::function<void(Job&)>& change) {
  Job job;
  RETURN_IF_ERROR(store.WriteUrgently([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(job, transaction.Get<Job>(name));
    if (!IsLiveBatch(job)) return OkStatus();
    change(job);
    return transaction.Put(job);
  }));
  return job;
}

class LiveBatch final : public Controller::Resource {
 public:
  LiveBatch(const BatchService* service, std::string name, jobs::JobEvents::Subscription on_job)
      : service_(service), name_(std::move(name)), on_job_(std::move(on_job)) {}

  StatusOr<std::optional<Nanos>> Reconcile() override {
    const StatusOr<Job> job = service_->Get(name_);
    RETURN_IF_ERROR(UnlessNotFound(job.status()));
    return job.ok() && IsLiveBatch(*job) ? std::optional(kNever) : std::nullopt;
  }

 private:
  const BatchService* service_;
  std::string name_;
  jobs::JobEvents::Subscription on_job_;
};

StatusOr<Strings> LiveBatches(store::Store& store) {
  Strings live;
  RETURN_IF_ERROR(store::FindLive<Job>(store, store::Everywhere(kBatchJobs), IsLiveBatch, live));
  return live;
}

}  // namespace

std::string CustomJobNameOf(const std::string& batch_job) {
  return Format("{}/{}/{}", resource::ParentNameOf(batch_job), spec::kCustomJobs,
                BaseName(batch_job));
}

std::string BatchJobNameOf(const std::string& custom_job) {
  return Format("{}/{}/{}", resource::ParentNameOf(custom_job), kBatchJobs, BaseName(custom_job));
}

BatchService::BatchService(Parts parts)
    : parts_(parts),
      controller_(
          {.scan = [parts] { return LiveBatches(*parts.store); },
           .load =
               [this](const std::string& name, const Controller::Waker& wake) {
                 return Controller::Loaded(std::make_unique<LiveBatch>(
                     this, name, parts_.events->OnJob(name, [wake](const auto&) { wake(); })));
               }}) {}

StatusOr<Job> BatchService::Create(const rpc::Caller& caller, const std::string& parent,
                                   const Job& requested, const jobs::AlsoStore& also) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(parent));
  RETURN_IF_ERROR(CheckBatchRequest(requested));
  Job job = NewJobFrom(requested);
  ASSIGN_OR_RETURN(const vertex::Model model, parts_.store->ReadFor([&](const auto& snapshot) {
    return ModelToServe(snapshot, job);
  }));
  RETURN_IF_ERROR(CheckBuckets(caller, job, model.artifact_uri()));
  const std::string& prefix = job.output_config().gcs_destination().output_uri_prefix();
  job.set_model_version_id(model.version_id());
  if (!model.name().empty())
    job.set_model(model.name() + job.model().substr(Cut(job.model(), "@").first.size()));
  job.mutable_output_info()->set_gcs_output_directory(
      NewOutputFolder(prefix, "prediction", model.display_name()));

  ServingJob serving{.parent = place.Parent(),
                     .display_name = job.display_name(),
                     .container = model.container_spec(),
                     .files = model.artifact_uri(),
                     .machine = job.dedicated_resources().machine_spec(),
                     .replicas = ReplicasOf(job),
                     .service_account = job.service_account(),
                     .plan = {.batch = BatchPlanOf(job)}};
  serving.plan.batch.shape.wraps_in_data =
      PrebuiltFrameworkOf(model.container_spec().image_uri()) == "pytorch";
  ASSIGN_OR_RETURN(vertex::CustomJob work,
                   CustomJobFor(std::move(serving), parts_.jobs->TheMachine()));
  work.mutable_labels()->insert(job.labels().begin(), job.labels().end());
  (*work.mutable_labels())[std::string(kBatchLabel)] = "true";
  RETURN_IF_ERROR(parts_.buckets->EnsureExists(storage::BucketOfUri(prefix), caller.member));

  const store::ActingFor acting(caller.member);
  const auto store_job = [&](store::Transaction& transaction, const vertex::CustomJob& made) {
    job.set_name(BatchJobNameOf(made.name()));
    *job.mutable_create_time() = made.create_time();
    CopyState(made, job);
    if (!model.name().empty()) RETURN_IF_ERROR(RecordUse(transaction, model, made.name()));
    RETURN_IF_ERROR(transaction.Put(job));
    return also ? also(transaction, made) : OkStatus();
  };
  RETURN_IF_ERROR(parts_.jobs->Create(caller, parent, work, store_job).status());
  controller_.Add(job.name());
  return job;
}

// The job does its own reading and writing, with a member's rights even if an administrator's.
Status BatchService::CheckBuckets(const rpc::Caller& caller, const Job& job,
                                  const std::string& files) const {
  const rpc::Caller reader{.member = caller.member};
  const storage::Buckets& buckets = *parts_.buckets;
  if (!files.empty())
    RETURN_IF_ERROR(CheckUri(buckets, reader, "The model's folder", files, storage::Use::kRead));
  for (const std::string& uri : job.input_config().gcs_source().uris())
    RETURN_IF_ERROR(CheckUri(buckets, reader, "inputConfig.gcsSource", uri, storage::Use::kRead));
  return CheckUri(buckets, reader, "outputConfig.gcsDestination",
                  job.output_config().gcs_destination().output_uri_prefix(), storage::Use::kWrite);
}

StatusOr<Job> BatchService::Get(const std::string& name) const {
  store::Store& store = *parts_.store;
  ASSIGN_OR_RETURN(Job job, BatchJobs().Get<Job>(store, name));
  if (!IsLiveBatch(job)) return job;
  const std::string stored = job.name();
  ASSIGN_OR_RETURN(const vertex::CustomJob work,
                   store.ReadFor([&](const auto& snapshot) { return WorkOf(snapshot, stored); }));
  const serving::Progress progress = ProgressOf(*parts_.paths, job);
  if (spec::HasEnded(work.state())) {
    // In this order, a crash loses no count, and a job that has ended has left no work folder.
    RETURN_IF_ERROR(
        ChangeLive(store, stored, [&](Job& live) { CopyProgress(progress, live); }).status());
    LogIfError(RemoveTree(parts_.paths->FolderOfUri(WorkFolderOf(job))));
  }
  if (work.state() != job.state()) {
    ASSIGN_OR_RETURN(job, ChangeLive(store, stored, std::bind_front(CatchUp, std::cref(work))));
  }
  CopyProgress(progress, job);
  return job;
}

Status BatchService::Cancel(const rpc::Caller& caller, const std::string& name) const {
  ASSIGN_OR_RETURN(const Job job, Get(name));
  return IsLiveBatch(job) ? parts_.all_jobs->Cancel(caller, CustomJobNameOf(job.name()))
                          : OkStatus();
}

// Its custom job goes too, with the log. The predictions stay.
StatusOr<google::longrunning::Operation> BatchService::Delete(const std::string& name) const {
  ASSIGN_OR_RETURN(const Job job, Get(name));
  if (IsLiveBatch(job)) {
    return FailedPrecondition(
        "The job {} is {}. Cancel it and wait for its end before deleting it.", job.name(),
        vertex::JobState_Name(job.state()));
  }
  RETURN_IF_ERROR(UnlessNotFound(parts_.all_jobs->Delete(CustomJobNameOf(job.name())).status()));
  return operations::DeleteResources(*parts_.store, job.name());
}

void BatchService::AddMethods(rpc::MethodTable& methods) {
  const auto method = [](std::string_view verb, std::string_view plural = "") {
    return Format("google.cloud.aiplatform.v1.JobService/{}BatchPredictionJob{}", verb, plural);
  };
  methods.Add<vertex::CreateBatchPredictionJobRequest>(
      method("Create"), [this](const rpc::Caller& caller, const auto& request) {
        return Create(caller, request.parent(), request.batch_prediction_job());
      });
  methods.Add<vertex::GetBatchPredictionJobRequest>(
      method("Get"),
      [this](const rpc::Caller&, const auto& request) { return Get(request.name()); });
  BatchJobs()
      .AddList<vertex::ListBatchPredictionJobsRequest, vertex::ListBatchPredictionJobsResponse>(
          method("List", "s"), parts_.store, methods);
  methods.Add<vertex::CancelBatchPredictionJobRequest>(
      method("Cancel"),
      [this](const rpc::Caller& caller, const auto& request) -> StatusOr<google::protobuf::Empty> {
        RETURN_IF_ERROR(Cancel(caller, request.name()));
        return google::protobuf::Empty();
      });
  methods.Add<vertex::DeleteBatchPredictionJobRequest>(
      method("Delete"),
      [this](const rpc::Caller&, const auto& request) { return Delete(request.name()); });
}

}  // namespace shunter::models
