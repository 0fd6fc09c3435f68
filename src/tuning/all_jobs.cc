#include "tuning/all_jobs.h"

namespace shunter::tuning {

StatusOr<spec::AnyJob> AllJobs::Create(const rpc::Caller& caller, const std::string& parent,
                                       const spec::AnyJob& job, const jobs::AlsoStore& also) const {
  if (job.tuning) {
    ASSIGN_OR_RETURN(auto created, tuning_->Create(caller, parent, job.AsTuningJob(), also));
    return spec::AnyJob::Of(std::move(created));
  }
  ASSIGN_OR_RETURN(auto created, custom_->Create(caller, parent, job.common, also));
  return spec::AnyJob{.common = std::move(created)};
}

Status AllJobs::Cancel(const std::string& name) const {
  return spec::IsTuningJobName(name) ? tuning_->Cancel(name) : custom_->Cancel(name);
}

StatusOr<spec::AnyJob> AllJobs::Get(const store::Snapshot& snapshot, const std::string& name) {
  if (spec::IsTuningJobName(name)) {
    ASSIGN_OR_RETURN(auto job, snapshot.Get<vertex::HyperparameterTuningJob>(name));
    RETURN_IF_ERROR(AttachTrials(snapshot, job));
    return spec::AnyJob::Of(std::move(job));
  }
  ASSIGN_OR_RETURN(auto job, snapshot.Get<vertex::CustomJob>(name));
  return spec::AnyJob{.common = std::move(job)};
}

}  // namespace shunter::tuning
