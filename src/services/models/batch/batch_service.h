#pragma once

#include <string>

#include "base/controller.h"
#include "services/tuning/all_jobs.h"

namespace google::cloud::aiplatform::v1 {
class BatchPredictionJob;
}  // namespace google::cloud::aiplatform::v1

namespace shunter::models {

inline constexpr std::string_view kBatchJobs = "batchPredictionJobs";

// A batch prediction job has the id of the custom job that carries it out.
std::string BatchJobNameOf(const std::string& custom_job);
std::string CustomJobNameOf(const std::string& batch_job);

// JobService's batch prediction jobs. Each is kept in step with its custom job, whose replicas run
// the model's server and feed it (node/serving). Thread-safe.
class BatchService {
 public:
  using Job = vertex::BatchPredictionJob;

  struct Parts {
    store::Store* store;
    const jobs::JobService* jobs;
    const tuning::AllJobs* all_jobs;
    const jobs::JobPaths* paths;
    jobs::JobEvents* events;
    storage::Buckets* buckets;
  };

  explicit BatchService(Parts parts);

  void Start() { controller_.Start(); }
  Nanos StalledFor() const { return controller_.StalledFor(); }

  // It checks what `caller` may read and write. `also` is given the custom job.
  StatusOr<Job> Create(const rpc::Caller& caller, const std::string& parent, const Job& requested,
                       const jobs::AlsoStore& also = nullptr);
  // Up to date with its custom job.
  StatusOr<Job> Get(const std::string& name) const;
  // The caller of these two is known to own the job.
  Status Cancel(const rpc::Caller& caller, const std::string& name) const;
  StatusOr<google::longrunning::Operation> Delete(const std::string& name) const;

  void AddMethods(rpc::MethodTable& methods);

 private:
  Status CheckBuckets(const rpc::Caller& caller, const Job& job, const std::string& files) const;

  const Parts parts_;
  Controller controller_;
};

}  // namespace shunter::models
