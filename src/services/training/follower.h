#pragma once

#include <string>

#include "api/store/store.h"
#include "base/controller.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_paths.h"
#include "services/models/registry.h"

namespace google::cloud::aiplatform::v1 {
class TrainingPipeline;
}  // namespace google::cloud::aiplatform::v1

namespace shunter::training {

inline constexpr std::string_view kPipelines = "trainingPipelines";

std::string BackingJobOf(const vertex::TrainingPipeline& pipeline);
bool HasEnded(const vertex::TrainingPipeline& pipeline);
// The request that registers its model. `parent` is a location.
vertex::UploadModelRequest UploadOf(const std::string& parent,
                                    const vertex::TrainingPipeline& pipeline);

// Keeps each live pipeline in step with its job, and registers its model when the job succeeds,
// whether or not anybody asks. Thread-safe.
class Follower {
 public:
  Follower(store::Store* store, const jobs::JobPaths* paths, jobs::JobEvents* events,
           models::Registry* registry, operations::Events* operation_events);

  void Start() { controller_.Start(); }
  Nanos StalledFor() const { return controller_.StalledFor(); }
  // For a pipeline that has just been stored.
  void Adopt(const std::string& name) { controller_.Add(name); }

  // Loads the stored pipeline `name`, brought up to date.
  Status Settle(const std::string& name, vertex::TrainingPipeline& pipeline) const;

 private:
  Controller::Loaded Load(const std::string& name, const Controller::Waker& wake) const;
  // Starts the upload of the model if its time has come. An error is the pipeline's.
  Status Register(const vertex::TrainingPipeline& pipeline) const;

  store::Store* store_;
  const jobs::JobPaths* paths_;
  jobs::JobEvents* events_;
  models::Registry* registry_;
  operations::Events* operation_events_;
  Controller controller_;
};

}  // namespace shunter::training
