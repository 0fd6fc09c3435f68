#pragma once

#include "services/jobs/job_service.h"
#include "services/tuning/tuning_service.h"

namespace shunter::tuning {

// Custom and tuning jobs alike, for the APIs that are other views of them. Thread-safe.
class AllJobs {
 public:
  AllJobs(const jobs::JobService* custom, const TuningService* tuning)
      : custom_(custom), tuning_(tuning) {}

  StatusOr<spec::AnyJob> Create(const rpc::Caller& caller, const std::string& parent,
                                const spec::AnyJob& job, const jobs::AlsoStore& also) const;
  Status Cancel(const std::string& name) const;
  void NoteIgnored(const std::string& job_name, const Strings& fields) const {
    tuning_->NoteIgnored(job_name, fields);
  }

  // By its stored name, with its trials.
  static StatusOr<spec::AnyJob> Get(const store::Snapshot& snapshot, const std::string& name);

 private:
  const jobs::JobService* custom_;
  const TuningService* tuning_;
};

}  // namespace shunter::tuning
