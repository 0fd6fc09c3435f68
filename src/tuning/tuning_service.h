#pragma once

#include <string>

#include "jobs/job_service.h"
#include "jobs/watch_route.h"
#include "tuning/tuner.h"

namespace shunter::tuning {

// They are stored apart from the job.
Status AttachTrials(const store::Snapshot& snapshot, vertex::HyperparameterTuningJob& job);

// The HyperparameterTuningJob methods of Vertex's JobService. Thread-safe.
class TuningService {
 public:
  using Job = vertex::HyperparameterTuningJob;

  TuningService(Parts parts, const jobs::JobService* jobs, Tuner* tuner)
      : parts_(parts), jobs_(jobs), tuner_(tuner) {}

  void AddMethods(rpc::MethodTable& methods);
  // For `jobs:watch`: the job with the trials that the request asks for.
  StatusOr<jobs::Glance> GlanceAt(const Json& request) const;

  StatusOr<Job> Create(const rpc::Caller& caller, const std::string& parent, const Job& requested,
                       const jobs::AlsoStore& also = nullptr) const;
  Status Cancel(const std::string& name) const;

 private:
  // Without its trials.
  StatusOr<Job> Find(const std::string& name) const;
  StatusOr<Job> Get(const std::string& name) const;
  StatusOr<google::longrunning::Operation> Delete(const std::string& name) const;

  Parts parts_;
  const jobs::JobService* jobs_;
  Tuner* tuner_;
};

}  // namespace shunter::tuning
