#include "services/tuning/all_jobs.h"

#include <google/protobuf/empty.pb.h>

#include "base/file.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "services/tuning/records.h"

namespace shunter::tuning {
namespace {

template <typename Job, typename Get, typename List, typename Page, typename Cancel,
          typename Delete>
void AddStandardMethods(const operations::Kind& kind, const AllJobs* jobs, store::Store* store,
                        rpc::MethodTable& methods) {
  const auto method = [](std::string_view verb) {
    return Format("google.cloud.aiplatform.v1.JobService/{}{}", verb, Job::descriptor()->name());
  };
  kind.AddGet<Get, Job>(method("Get"), store, methods);
  kind.AddList<List, Page>(method("List") + "s", store, methods);
  methods.Add<Cancel>(method("Cancel"),
                      [&kind, jobs](const rpc::Caller&,
                                    const Cancel& request) -> StatusOr<google::protobuf::Empty> {
                        ASSIGN_OR_RETURN(const std::string name, kind.Canonical(request.name()));
                        RETURN_IF_ERROR(jobs->Cancel(name));
                        return google::protobuf::Empty();
                      });
  methods.Add<Delete>(
      method("Delete"),
      [&kind, jobs](const rpc::Caller&,
                    const Delete& request) -> StatusOr<google::longrunning::Operation> {
        ASSIGN_OR_RETURN(const std::string name, kind.Canonical(request.name()));
        return jobs->Delete(name);
      });
}

}  // namespace

StatusOr<spec::AnyJob> AllJobs::Create(const rpc::Caller& caller, const std::string& parent,
                                       const spec::AnyJob& job, const jobs::AlsoStore& also) const {
  if (job.tuning) {
    ASSIGN_OR_RETURN(auto created, tuning_->Create(caller, parent, job.AsTuningJob(), also));
    return spec::AnyJob::Of(std::move(created));
  }
  ASSIGN_OR_RETURN(auto created, custom_->Create(caller, parent, job.common, also));
  return spec::AnyJob::Of(std::move(created));
}

Status AllJobs::Cancel(const std::string& name) const {
  return spec::HasTrials(name) ? tuning_->Cancel(name) : parts_.reconciler->Cancel(name);
}

StatusOr<google::longrunning::Operation> AllJobs::Delete(const std::string& name) const {
  // The job first: if it has ended, the trials that are read after that are all there will be.
  ASSIGN_OR_RETURN(const spec::AnyJob job, tuning_->Find(name));
  if (!spec::HasEnded(job.common.state())) {
    return FailedPrecondition(
        "The job {} is {}. Cancel it and wait for its end before deleting it.", name,
        vertex::JobState_Name(job.common.state()));
  }
  Strings names = {name};
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    for (const std::string& owner : {name, SecondStageOf(name)}) {
      ASSIGN_OR_RETURN(const auto trials, snapshot.All<vertex::Trial>(studies::TrialsOf(owner)));
      for (const vertex::Trial& trial : trials) names.push_back(trial.custom_job());
    }
    return OkStatus();
  }));
  ASSIGN_OR_RETURN(auto operation, operations::DeleteResources(*parts_.store, name, names));
  parts_.events->Publish({.kind = jobs::JobEvent::Kind::kDeleted, .job = &job.common});
  for (const std::string& deleted : names) {
    LogIfError(RemoveTree(parts_.paths->LogFolderOf(deleted)));
    LogIfError(RemoveTree(parts_.paths->MetricsFolderOf(deleted)));
  }
  return operation;
}

void AllJobs::AddMethods(rpc::MethodTable& methods) const {
  using namespace vertex;  // NOLINT(google-build-using-namespace): for eighteen long names.
  AddStandardMethods<CustomJob, GetCustomJobRequest, ListCustomJobsRequest, ListCustomJobsResponse,
                     CancelCustomJobRequest, DeleteCustomJobRequest>(jobs::CustomJobs(), this,
                                                                     parts_.store, methods);
  AddStandardMethods<HyperparameterTuningJob, GetHyperparameterTuningJobRequest,
                     ListHyperparameterTuningJobsRequest, ListHyperparameterTuningJobsResponse,
                     CancelHyperparameterTuningJobRequest, DeleteHyperparameterTuningJobRequest>(
      TuningJobs(), this, parts_.store, methods);
  AddStandardMethods<NasJob, GetNasJobRequest, ListNasJobsRequest, ListNasJobsResponse,
                     CancelNasJobRequest, DeleteNasJobRequest>(NasJobs(), this, parts_.store,
                                                               methods);
}

}  // namespace shunter::tuning
