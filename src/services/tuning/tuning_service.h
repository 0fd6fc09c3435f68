#pragma once

#include <string>

#include "proto/tuning.pb.h"
#include "services/jobs/job_service.h"
#include "services/jobs/watch_route.h"
#include "services/tuning/stage.h"

namespace shunter::tuning {

// The run of a stage that has no trials yet. `trial` is what JobService::Prepare() made.
StudyRun FirstRun(const std::string& owner, const JobRun& trial);

// Makes tuning jobs, and runs them and NAS jobs. Thread-safe.
class TuningService {
 public:
  using Job = vertex::HyperparameterTuningJob;

  // It leaves the jobs up to the position `last_held` in the store alone, unless they are
  // cancelled.
  TuningService(const Parts& parts, const jobs::JobService* jobs, int64_t last_held);

  // It runs the trials of all live tuning and NAS jobs.
  Controller& Searches() const { return searches_; }
  // Those of NAS jobs too.
  void AddMethods(rpc::MethodTable& methods);
  // For `jobs:watch`: a job of either kind, with the trials that the request asks for.
  StatusOr<jobs::JobSnapshot> SnapshotOf(const Json& request) const;

  StatusOr<Job> Create(const rpc::Caller& caller, const std::string& parent, const Job& requested,
                       const jobs::AlsoStore& also = nullptr) const;
  // Names a job that has been prepared, stores it and starts it. `also` runs after those writes.
  Status Begin(const rpc::Caller& caller, const resource::Name& place, const JobRun& trial,
               const jobs::AlsoStore& also, spec::AnyJob& job) const;

  // Lets a tuning job run more trials, even if it has ended. Returns it without its trials.
  StatusOr<Job> Extend(const rpc::Caller& caller, const ExtendSearchRequest& request) const;
  // Returns once the request is stored. OK for a job that has ended.
  Status Cancel(const rpc::Caller& caller, const std::string& name) const;
  // A job of any kind, by its stored name, without its trials.
  StatusOr<spec::AnyJob> Find(const std::string& name) const;

  // Says in the log of a new job, of any kind, that these fields of it have no effect.
  void NoteIgnored(const std::string& job_name, const Strings& fields) const;

 private:
  Parts parts_;
  const jobs::JobService* jobs_;
  int64_t last_held_;
  mutable Controller searches_;
};

}  // namespace shunter::tuning
