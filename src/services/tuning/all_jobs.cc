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
                      [&kind, jobs](const rpc::Caller& caller,
                                    const Cancel& request) -> StatusOr<google::protobuf::Empty> {
                        ASSIGN_OR_RETURN(const std::string name, kind.Canonical(request.name()));
                        RETURN_IF_ERROR(jobs->Cancel(caller, name));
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

// The names of the custom jobs that belong to a job's trials.
StatusOr<Strings> TrialJobsOf(const store::Snapshot& snapshot, const std::string& name) {
  Strings names;
  for (const std::string& owner : {name, SecondStageOf(name)}) {
    ASSIGN_OR_RETURN(const auto trials, snapshot.All<vertex::Trial>(studies::TrialsOf(owner)));
    if (trials.empty()) continue;
    ASSIGN_OR_RETURN(const auto run, snapshot.Get<StudyRun>(studies::RunOf(owner)));
    for (size_t i = run.copied_trials(); i < trials.size(); ++i)
      names.push_back(trials[i].custom_job());
  }
  return names;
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

Status AllJobs::Cancel(const rpc::Caller& caller, const std::string& name) const {
  return spec::HasTrials(name) ? tuning_->Cancel(caller, name)
                               : parts_.reconciler->Cancel(name, caller.member);
}

StatusOr<google::longrunning::Operation> AllJobs::Delete(const std::string& name) const {
  spec::AnyJob job;
  Strings names;
  // In the commit that deletes, since a search that has ended can be extended at any moment.
  const auto delete_trials = [&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(job, GetBareJob(transaction, name));
    if (!spec::HasEnded(job.common.state())) {
      return FailedPrecondition(
          "The job {} is {}. Cancel it and wait for its end before deleting it.", name,
          vertex::JobState_Name(job.common.state()));
    }
    ASSIGN_OR_RETURN(names, TrialJobsOf(transaction, name));
    for (const std::string& trial_job : names) RETURN_IF_ERROR(transaction.Delete(trial_job));
    return OkStatus();
  };
  ASSIGN_OR_RETURN(auto operation, operations::DeleteResources(*parts_.store, name, delete_trials));
  names.push_back(name);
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
