#include "services/tuning/all_jobs.h"

#include "base/file.h"
#include "services/tuning/records.h"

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
  return spec::HasTrials(name) ? tuning_->Cancel(BaseName(ParentOf(name)), name)
                               : custom_->Cancel(name);
}

StatusOr<spec::AnyJob> AllJobs::Get(const store::Snapshot& snapshot, const std::string& name) {
  if (spec::HasTrials(name)) return GetWholeJob(snapshot, name);
  ASSIGN_OR_RETURN(auto job, snapshot.Get<vertex::CustomJob>(name));
  return spec::AnyJob{.common = std::move(job)};
}

}  // namespace shunter::tuning
