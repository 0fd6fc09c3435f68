#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "services/tasks/parts.h"
#include "services/tasks/task.h"

namespace shunter::tasks {

struct Observation {
  enum class Phase : uint8_t { kWaiting, kRunning, kSucceeded, kFailed, kCancelled };

  bool HasEnded() const { return phase != Phase::kWaiting && phase != Phase::kRunning; }

  Phase phase = Phase::kWaiting;
  // Set if it has failed.
  google::rpc::Status error;
  // The job whose log is the task's, or "".
  std::string main_job;
  // When that job left the queue and began to run, if it has.
  std::optional<google::protobuf::Timestamp> start_time;
};

// Turns the container tasks of pipelines into child work: a custom job, or what one of Google's
// components stands for. It keeps nothing in memory, so a child's name is all that a pipeline has
// to store. Thread-safe.
class TaskRunner {
 public:
  using Subscription = std::shared_ptr<void>;

  explicit TaskRunner(const Parts& parts) : parts_(parts) {}

  // Call it outside any transaction, once for each try, and only while no other try of the task is
  // live: it removes the values that earlier ones left. The task fails with the error.
  StatusOr<Launch> Prepare(const Run& run, const Task& task) const;
  // Stores the jobs of any number of launches, in one commit with what `also` writes, and then
  // queues them.
  Status StartJobs(std::vector<jobs::JobRecord> records,
                   const std::function<Status(store::Transaction&)>& also) const;

  // `wake` runs on another thread when the child may have changed, and must be quick. Observe the
  // child once after subscribing.
  Subscription Subscribe(const std::string& child, std::function<void()> wake) const;
  // A child that was deleted before its end was seen has failed.
  StatusOr<Observation> Observe(const std::string& child) const;
  // Returns once the request is stored. OK for a child that has ended or gone.
  Status Cancel(const rpc::Caller& caller, const std::string& child) const;
  // For a child that has succeeded, with the `task` that it was prepared from. The task fails with
  // the error.
  StatusOr<Outputs> ReadOutputs(const Run& run, const Task& task, const std::string& child) const;

 private:
  Parts parts_;
};

}  // namespace shunter::tasks
