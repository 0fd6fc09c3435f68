#pragma once

#include "services/jobs/job_service.h"
#include "services/tuning/tuning_service.h"

namespace shunter::tuning {

// What is done alike for custom, tuning and NAS jobs. Thread-safe.
class AllJobs {
 public:
  AllJobs(Parts parts, const jobs::JobService* custom, const TuningService* tuning)
      : parts_(parts), custom_(custom), tuning_(tuning) {}

  // Get, List, Cancel and Delete, for all three.
  void AddMethods(rpc::MethodTable& methods) const;

  StatusOr<spec::AnyJob> Create(const rpc::Caller& caller, const std::string& parent,
                                const spec::AnyJob& job, const jobs::AlsoStore& also) const;
  // These two take a stored name.
  Status Cancel(const rpc::Caller& caller, const std::string& name) const;
  StatusOr<google::longrunning::Operation> Delete(const std::string& name) const;
  void NoteIgnored(const std::string& job_name, const Strings& fields) const {
    tuning_->NoteIgnored(job_name, fields);
  }

 private:
  Parts parts_;
  const jobs::JobService* custom_;
  const TuningService* tuning_;
};

}  // namespace shunter::tuning
