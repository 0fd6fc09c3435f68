#pragma once

#include <string>

#include "services/jobs/job_service.h"
#include "services/jobs/watch_route.h"
#include "services/tuning/tuner.h"

namespace shunter::tuning {

// The run of a stage that has no trials yet. `trial` is what JobService::Prepare() made.
StudyRun FirstRun(const std::string& owner, const JobRun& trial);

// The HyperparameterTuningJob methods of Vertex's JobService, and what NAS jobs share with them.
// `kind` is the collection in which a caller's name must lie. Thread-safe.
class TuningService {
 public:
  using Job = vertex::HyperparameterTuningJob;

  TuningService(Parts parts, const jobs::JobService* jobs, Tuner* tuner)
      : parts_(parts), jobs_(jobs), tuner_(tuner) {}

  // Those of NAS jobs too.
  void AddMethods(rpc::MethodTable& methods);
  // For `jobs:watch`: a job of either kind, with the trials that the request asks for.
  StatusOr<jobs::JobSnapshot> SnapshotOf(const Json& request) const;

  StatusOr<Job> Create(const rpc::Caller& caller, const std::string& parent, const Job& requested,
                       const jobs::AlsoStore& also = nullptr) const;
  // Names a job that has been prepared, stores it and starts it.
  Status Begin(const rpc::Caller& caller, const resource::Name& place, const JobRun& trial,
               const jobs::AlsoStore& also, spec::AnyJob& job) const;

  // Without its trials.
  StatusOr<spec::AnyJob> Find(std::string_view kind, const std::string& name) const;
  StatusOr<spec::AnyJob> Get(std::string_view kind, const std::string& name) const;
  Status Cancel(std::string_view kind, const std::string& name) const;
  StatusOr<google::longrunning::Operation> Delete(std::string_view kind,
                                                  const std::string& name) const;

  // Says in the log of a new job, of any kind, that these fields of it have no effect.
  void NoteIgnored(const std::string& job_name, const Strings& fields) const;

 private:
  Parts parts_;
  const jobs::JobService* jobs_;
  Tuner* tuner_;
};

}  // namespace shunter::tuning
