#pragma once

#include <string>

#include "jobs/job_service.h"
#include "jobs/watch_route.h"
#include "tuning/tuner.h"

namespace shunter::tuning {

// The HyperparameterTuningJob methods of Vertex's JobService. Thread-safe.
class TuningService {
 public:
  TuningService(Parts parts, const jobs::JobService* jobs, Tuner* tuner)
      : parts_(parts), jobs_(jobs), tuner_(tuner) {}

  void AddMethods(rpc::MethodTable& methods);
  // For `jobs:watch`: the job with the trials that the request asks for.
  StatusOr<jobs::Glance> GlanceAt(const Json& request) const;

 private:
  using Job = vertex::HyperparameterTuningJob;

  StatusOr<Job> Create(const rpc::Caller& caller, const std::string& parent,
                       const Job& requested) const;
  // Without its trials.
  StatusOr<Job> Find(const std::string& name) const;
  StatusOr<Job> Get(const std::string& name) const;
  StatusOr<google::longrunning::Operation> Delete(const std::string& name) const;

  Parts parts_;
  const jobs::JobService* jobs_;
  Tuner* tuner_;
};

}  // namespace shunter::tuning
