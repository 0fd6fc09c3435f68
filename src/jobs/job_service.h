#pragma once

#include <functional>
#include <string>

#include "jobs/reconciler.h"
#include "objects/buckets.h"
#include "projects/projects.h"
#include "rpc/method_table.h"
#include "spec/machine_table.h"

namespace shunter::jobs {

// The CustomJob methods of Vertex's JobService. Thread-safe.
class JobService {
 public:
  struct Parts {
    store::Store* store;
    Reconciler* reconciler;
    const executor::Executor* executor;
    const Machine* machine;
    const spec::MachineTable* machine_table;
    const GangPlanner* planner;
    projects::Projects* projects;
    objects::Buckets* buckets;
    // The variables that describe a caller's software.
    std::function<StatusOr<StringMap>(const rpc::Caller&)> environment_of;
  };

  explicit JobService(Parts parts) : parts_(std::move(parts)) {}

  // Checks the job in full first: one that is refused leaves nothing behind.
  StatusOr<vertex::CustomJob> Create(const rpc::Caller& caller, const std::string& parent,
                                     const vertex::CustomJob& requested) const;
  StatusOr<vertex::CustomJob> Get(const std::string& name) const;

  // Whether the attempt's token still holds.
  bool IsLiveAttempt(const std::string& attempt_id) const;

  void AddMethods(rpc::MethodTable& methods);

 private:
  Parts parts_;
};

}  // namespace shunter::jobs
