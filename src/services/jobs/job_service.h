#pragma once

#include <functional>
#include <string>

#include "api/operations/kind.h"
#include "api/resource/names.h"
#include "api/rpc/method_table.h"
#include "api/spec/any_job.h"
#include "api/spec/machine_table.h"
#include "services/jobs/reconciler.h"
#include "services/jobs/watch_route.h"
#include "services/projects/projects.h"
#include "services/storage/buckets.h"

namespace shunter::jobs {

// A queued job with a new id under `parent`. Only what a caller may set is taken from `requested`,
// so a job that was read back can be sent again.
JobRecord NewRecord(const std::string& parent, const vertex::CustomJob& requested);

void RecordSubmitter(const rpc::Caller& caller,
                     google::protobuf::Map<std::string, std::string>& labels);

// Writes more in the commit that stores a new job, which is given as AnyJob::common has it.
using AlsoStore = std::function<Status(store::Transaction&, const vertex::CustomJob&)>;

const operations::Kind& CustomJobs();

// Makes custom jobs, and knows on whose behalf they run. Thread-safe.
class JobService {
 public:
  struct Parts {
    store::Store* store;
    Reconciler* reconciler;
    const Machine* machine;
    const spec::MachineTable* machine_table;
    const JobPaths* paths;
    projects::Projects* projects;
    storage::Buckets* buckets;
    const JobSecrets* secrets;
    // Refuses a persistentResourceId that names no machines.
    std::function<Status(const std::string&)> check_group;
    // The variables that describe a caller's software, with its credentials.
    std::function<StatusOr<StringMap>(const rpc::Caller&)> environment_of;
  };

  explicit JobService(Parts parts) : parts_(std::move(parts)) {}

  // Checks the job in full first: one that is refused leaves nothing behind.
  StatusOr<vertex::CustomJob> Create(const rpc::Caller& caller, const std::string& parent,
                                     const vertex::CustomJob& requested,
                                     const AlsoStore& also = nullptr) const;
  // The two halves of Create(), for storing many jobs in one commit.
  StatusOr<JobRecord> PrepareCustomJob(const rpc::Caller& caller, const std::string& parent,
                                       const vertex::CustomJob& requested) const;
  Status Submit(std::span<JobRecord> records,
                const std::function<Status(store::Transaction&)>& also) const;
  StatusOr<vertex::CustomJob> Get(const std::string& name) const;
  StatusOr<JobSnapshot> SnapshotOf(const Json& request) const;

  // Checks a job of any kind and makes a record of its custom
  // job, which is not stored, and has a verdict if the job is valid but cannot run here. The record
  // still has the caller's credentials.
  StatusOr<JobRecord> Prepare(const rpc::Caller& caller, const resource::Name& place,
                              const spec::AnyJob& job) const;

  // A job acts for whoever submitted it. Nothing if the attempt's token no longer holds.
  // The caller's `shell` is the name of the job's run record.
  std::optional<rpc::Caller> CallerOfAttempt(const std::string& attempt_id) const;
  // What a job that such a caller submits inherits, with credentials. Nothing for other callers.
  StatusOr<std::optional<StringMap>> InheritedEnvironment(const rpc::Caller& caller) const;

  const Machine& TheMachine() const { return *parts_.machine; }
  void AddMethods(rpc::MethodTable& methods);

 private:
  Parts parts_;
};

}  // namespace shunter::jobs
