#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/controller.h"
#include "google/cloud/aiplatform/v1/pipeline_service.pb.h"
#include "services/pipelines/parts.h"
#include "services/pipelines/run_events.h"
#include "services/pipelines/run_queue.h"

namespace shunter::pipelines {

// On whose behalf a run is made.
struct Submitter {
  std::string member;
  // The variables that describe their software, with their credentials.
  StringMap environment;
};

// What a schedule adds to a run.
struct Origin {
  std::string schedule_name;
  Nanos schedule_time = 0;
  // Writes more in the commit that stores the job, and may refuse it. The job is bare.
  std::function<Status(store::Transaction&, const vertex::PipelineJob&)> also;
};

// Makes pipeline jobs, and runs them. Thread-safe.
class PipelineService {
 public:
  // It leaves the jobs up to the position `last_held` in the store alone, unless they are
  // cancelled.
  PipelineService(Parts parts, int64_t last_held);

  // It runs all live pipeline jobs.
  Controller& Runs() const { return runs_; }
  RunEvents& Events() const { return events_; }
  void AddMethods(rpc::MethodTable& methods) const;

  // Checks a request in full, and stores no job.
  StatusOr<Submitter> Check(const rpc::Caller& caller,
                            const vertex::CreatePipelineJobRequest& request) const;
  // Checks it too. A request with no id gets a new one.
  StatusOr<vertex::PipelineJob> Start(const Submitter& submitter,
                                      const vertex::CreatePipelineJobRequest& request,
                                      const Origin& origin = {}) const;
  // Takes a stored name, and returns once the request is stored. OK for a job that has ended.
  Status Cancel(const rpc::Caller& caller, const std::string& name) const;

  // What the jobs of a run inherit, with credentials. Nothing unless the caller is a run.
  StatusOr<std::optional<StringMap>> InheritedEnvironment(const rpc::Caller& caller) const;

 private:
  StatusOr<Strings> Scan(int64_t last_held) const;
  Controller::Loaded Load(const std::string& name, const Controller::Waker& wake) const;
  // Fails a job whose records cannot be read.
  Status Abandon(vertex::PipelineJob job, const Status& damage) const;
  void LeaveQueue(const std::string& name) const;

  const Parts parts_;
  mutable RunEvents events_;
  mutable RunQueue queue_;
  mutable Controller runs_;
};

}  // namespace shunter::pipelines
