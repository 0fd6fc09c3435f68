#pragma once

#include <string>
#include <vector>

#include "api/operations/under_way.h"
#include "base/controller.h"
#include "proto/models.pb.h"
#include "services/jobs/job_service.h"
#include "services/models/endpoints/dispatcher.h"

namespace shunter::models {

inline constexpr const char* kDeployments = "deployments";

inline constexpr Nanos kLongestPrediction = 10 * kMinute;

const operations::Kind& Endpoints();

// Those of the endpoint, without any that are leaving.
StatusOr<std::vector<Deployment>> DeploymentsOf(const store::Snapshot& snapshot,
                                                const std::string& endpoint);
StatusOr<Deployment> FindDeployment(const store::Snapshot& snapshot, const std::string& endpoint,
                                    const std::string& deployed_model_id);

// UNAVAILABLE, with the reason, if its job has ended.
Status CheckJobLives(const store::Snapshot& snapshot, const Deployment& deployment);

// Stores a new one, and notes it on its model's version.
Status AddDeployment(store::Transaction& transaction, const Deployment& deployment);
// Takes it off the version, and leaves its job to be stopped. An operation that waits for it fails
// with `reason`.
Status DismissDeployment(store::Transaction& transaction, Deployment deployment,
                         const Status& reason);

// Follows each Deployment record and its job: it puts the model on its endpoint once it answers,
// replaces a job that has failed after that, and stops the job at the end. Thread-safe.
class Deployments {
 public:
  struct Parts {
    store::Store* store;
    const jobs::JobService* jobs;
    jobs::Reconciler* reconciler;
    jobs::JobEvents* job_events;
    Dispatcher* dispatcher;
    operations::Events* operation_events;
  };

  // It leaves the records up to the position `last_held` in the store alone.
  Deployments(Parts parts, int64_t last_held);

  void Start() { controller_.Start(); }
  size_t Count() const { return controller_.Count(); }
  Nanos StalledFor() const { return controller_.StalledFor(); }
  // For a record that is new or has changed, or whose replicas' health has.
  void Reconcile(const std::string& name) { controller_.Add(name); }

 private:
  Controller controller_;
};

}  // namespace shunter::models
