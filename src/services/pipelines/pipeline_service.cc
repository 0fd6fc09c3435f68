#include "services/pipelines/pipeline_service.h"

#include <google/protobuf/empty.pb.h>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/store/owners.h"
#include "base/file.h"
#include "services/pipelines/deletion.h"
#include "services/pipelines/lineage.h"
#include "services/pipelines/live_run.h"
#include "services/pipelines/new_run.h"
#include "services/pipelines/reading.h"
#include "services/pipelines/records.h"

namespace shunter::pipelines {
namespace {

using google::longrunning::Operation;

// The stored names of a batch's jobs, each once. All must exist.
template <typename Request>
StatusOr<Strings> NamesOfBatch(store::Store& store, const Request& request) {
  constexpr int kLargestBatch = 32;
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
  if (request.names().empty() || request.names_size() > kLargestBatch) {
    return InvalidArgument("names has {} pipeline jobs. Give from 1 to {}.", request.names_size(),
                           kLargestBatch);
  }
  Strings names;
  for (const std::string& given : request.names()) {
    ASSIGN_OR_RETURN(const auto job, PipelineJobs().Get<vertex::PipelineJob>(store, given));
    if (resource::LocationOf(job.name()) != place.Parent())
      return InvalidArgument("{} is not in {}.", given, request.parent());
    if (std::ranges::count(names, job.name()) == 0) names.push_back(job.name());
  }
  return names;
}

StatusOr<Operation> CancelBatch(const PipelineService& service, store::Store& store,
                                const rpc::Caller& caller,
                                const vertex::BatchCancelPipelineJobsRequest& request) {
  ASSIGN_OR_RETURN(const Strings names, NamesOfBatch(store, request));
  vertex::BatchCancelPipelineJobsResponse response;
  for (const std::string& name : names) {
    RETURN_IF_ERROR(service.Cancel(caller, name));
    ASSIGN_OR_RETURN(*response.add_pipeline_jobs(), store.Get<vertex::PipelineJob>(name));
  }
  vertex::BatchCancelPipelineJobsOperationMetadata metadata;
  *metadata.mutable_generic_metadata() = operations::MetadataNow();
  return store.WriteFor<Operation>([&](store::Transaction& transaction) {
    return operations::RecordDone(transaction, resource::LocationOf(names.front()), metadata,
                                  response);
  });
}

StatusOr<Operation> DeleteBatch(const Parts& parts, const RunEvents& events,
                                const vertex::BatchDeletePipelineJobsRequest& request) {
  ASSIGN_OR_RETURN(const Strings names, NamesOfBatch(*parts.store, request));
  return DeleteRuns(parts, events, names, [](const std::vector<vertex::PipelineJob>& jobs) {
    auto response = std::make_unique<vertex::BatchDeletePipelineJobsResponse>();
    response->mutable_pipeline_jobs()->Assign(jobs.begin(), jobs.end());
    return response;
  });
}

}  // namespace

PipelineService::PipelineService(Parts parts, int64_t last_held)
    : parts_(std::move(parts)),
      runs_({.scan = [this, last_held] { return Scan(last_held); },
             .load = std::bind_front(&PipelineService::Load, this)}) {}

StatusOr<Strings> PipelineService::Scan(int64_t last_held) const {
  Strings names;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const auto entries, snapshot.Entries({.collection = std::string(kPipelineRuns),
                                                           .from = last_held + 1}));
    for (const auto& entry : entries) {
      // A damaged record must not hold up the other runs. Cancelling its job ends that.
      const StatusOr<PipelineRun> run = snapshot.Get<PipelineRun>(entry.name);
      LogIfError(run.status());
      if (run.ok()) names.push_back(run->job());
    }
    return OkStatus();
  }));
  for (const std::string& name : names) queue_.TakeTurn(name);
  return names;
}

Controller::Loaded PipelineService::Load(const std::string& name,
                                         const Controller::Waker& wake) const {
  const StatusOr<vertex::PipelineJob> job = parts_.store->Get<vertex::PipelineJob>(name);
  if (absl::IsNotFound(job.status()) || (job.ok() && HasEnded(job->state()))) {
    LeaveQueue(name);
    return nullptr;
  }
  RETURN_IF_ERROR(job.status());
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseName(name));
  ASSIGN_OR_RETURN(const std::string project_id, parts_.projects->IdOf(place.project));
  const LiveRun::Links links{.parts = &parts_,
                             .events = &events_,
                             .wake = wake,
                             .has_turn = [this, name] { return queue_.TakeTurn(name); },
                             .on_end = [this, name] { LeaveQueue(name); }};
  auto live = parts_.store->ReadFor([&](const store::Snapshot& snapshot) {
    return LiveRun::Load(snapshot, links, *job, project_id);
  });
  if (!absl::IsDataLoss(live.status()) && !absl::IsNotFound(live.status())) return live;
  RETURN_IF_ERROR(Abandon(*job, live.status()));
  return nullptr;
}

Status PipelineService::Abandon(vertex::PipelineJob job, const Status& damage) const {
  const std::string run_name = RunNameOf(RootIdOf(job));
  job.set_state(vertex::PIPELINE_STATE_FAILED);
  *job.mutable_error() = rpc::ToProto(
      DataLoss("The pipeline job cannot go on. {} Jobs that it has started run to their end.",
               MessageOf(damage)));
  *job.mutable_update_time() = resource::ToTimestamp(NowNanos());
  *job.mutable_end_time() = job.update_time();
  RETURN_IF_ERROR(parts_.store->WriteUrgently([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(transaction.Delete(run_name));
    return transaction.Put(job);
  }));
  parts_.secrets->Forget(run_name);
  events_.Publish(RunEvent::Kind::kEnded, job);
  LeaveQueue(job.name());
  return OkStatus();
}

void PipelineService::LeaveQueue(const std::string& name) const {
  if (const std::optional<std::string> next = queue_.Remove(name)) runs_.Wake(*next);
}

StatusOr<Submitter> PipelineService::Check(const rpc::Caller& caller,
                                           const vertex::CreatePipelineJobRequest& request) const {
  RETURN_IF_ERROR(PrepareRun(parts_, caller.member, request, /*schedule_time=*/0).status());
  ASSIGN_OR_RETURN(StringMap environment, parts_.environment_of(caller));
  return Submitter{.member = caller.member, .environment = std::move(environment)};
}

StatusOr<vertex::PipelineJob> PipelineService::Start(
    const Submitter& submitter, const vertex::CreatePipelineJobRequest& request,
    const Origin& origin) const {
  const store::ActingFor acting(submitter.member);
  ASSIGN_OR_RETURN(NewRun made,
                   PrepareRun(parts_, submitter.member, request, origin.schedule_time));
  vertex::PipelineJob& job = made.job;
  job.set_schedule_name(origin.schedule_name);
  made.run.set_schedule(origin.schedule_name);
  if (queue_.IsFull(job.name())) job.set_state(vertex::PIPELINE_STATE_QUEUED);
  RETURN_IF_ERROR(parts_.buckets->EnsureExists(made.root_bucket, submitter.member));
  auto& environment = *made.run.mutable_host_environment();
  environment.insert(submitter.environment.begin(), submitter.environment.end());
  RETURN_IF_ERROR(parts_.secrets->Keep(HolderOfSecrets(made.run.name()), environment));
  jobs::StripSecrets(environment);

  vertex::PipelineJob bare;
  const Status stored = parts_.store->Write([&](store::Transaction& transaction) {
    RETURN_IF_ERROR(BeginLineage(transaction, made.pipeline_name, job));
    ASSIGN_OR_RETURN(bare, InsertJob(transaction, job));
    RETURN_IF_ERROR(transaction.Put(made.run));
    RETURN_IF_ERROR(PutTask(transaction, made.root));
    RETURN_IF_ERROR(
        RecordLineage(transaction, job, made.root, std::array{&std::as_const(made.root)}));
    return origin.also ? origin.also(transaction, bare) : OkStatus();
  });
  if (!stored.ok()) parts_.secrets->Forget(made.run.name());
  RETURN_IF_ERROR(stored);
  events_.Publish(RunEvent::Kind::kStored, bare);
  queue_.TakeTurn(job.name());
  runs_.Add(job.name());
  return std::move(job);
}

Status PipelineService::Cancel(const rpc::Caller& caller, const std::string& name) const {
  ASSIGN_OR_RETURN(const auto job, parts_.store->Get<vertex::PipelineJob>(name));
  if (HasEnded(job.state())) return OkStatus();
  return UnlessNotFound(runs_.Change(name, [&](Controller::Resource& run) {
    return dynamic_cast<LiveRun&>(run).Cancel(caller.member);
  }));
}

StatusOr<std::optional<StringMap>> PipelineService::InheritedEnvironment(
    const rpc::Caller& caller) const {
  if (ParentOf(caller.shell) != kPipelineRuns) return std::nullopt;
  ASSIGN_OR_RETURN(PipelineRun run, parts_.store->Get<PipelineRun>(caller.shell));
  RETURN_IF_ERROR(
      parts_.secrets->Restore(HolderOfSecrets(run.name()), *run.mutable_host_environment()));
  return StringMap(run.host_environment().begin(), run.host_environment().end());
}

void PipelineService::AddMethods(rpc::MethodTable& methods) const {
  using Caller = const rpc::Caller&;
  const auto method = [](std::string_view verb, std::string_view plural = "") {
    return Format("google.cloud.aiplatform.v1.PipelineService/{}PipelineJob{}", verb, plural);
  };
  methods.Add<vertex::CreatePipelineJobRequest>(
      method("Create"),
      [this](Caller caller, const auto& request) -> StatusOr<vertex::PipelineJob> {
        ASSIGN_OR_RETURN(StringMap environment, parts_.environment_of(caller));
        return Start({.member = caller.member, .environment = std::move(environment)}, request);
      });
  methods.Add<vertex::GetPipelineJobRequest>(method("Get"), [this](Caller, const auto& request) {
    return GetWholeJob(*parts_.store, request.name());
  });
  methods.Add<vertex::ListPipelineJobsRequest>(
      method("List", "s"),
      [this](Caller, const auto& request) { return ListJobs(*parts_.store, request); });
  methods.Add<vertex::CancelPipelineJobRequest>(
      method("Cancel"),
      [this](Caller caller, const auto& request) -> StatusOr<google::protobuf::Empty> {
        ASSIGN_OR_RETURN(const std::string name, PipelineJobs().Canonical(request.name()));
        RETURN_IF_ERROR(Cancel(caller, name));
        return google::protobuf::Empty();
      });
  methods.Add<vertex::DeletePipelineJobRequest>(
      method("Delete"), [this](Caller, const auto& request) -> StatusOr<Operation> {
        ASSIGN_OR_RETURN(const std::string name, PipelineJobs().Canonical(request.name()));
        return DeleteRuns(parts_, events_, {name}, [](const auto& /*jobs*/) {
          return std::make_unique<google::protobuf::Empty>();
        });
      });
  methods.Add<vertex::BatchCancelPipelineJobsRequest>(
      method("BatchCancel", "s"), [this](Caller caller, const auto& request) {
        return CancelBatch(*this, *parts_.store, caller, request);
      });
  methods.Add<vertex::BatchDeletePipelineJobsRequest>(
      method("BatchDelete", "s"),
      [this](Caller, const auto& request) { return DeleteBatch(parts_, events_, request); });
}

}  // namespace shunter::pipelines
