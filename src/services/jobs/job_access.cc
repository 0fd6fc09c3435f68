#include "services/jobs/job_access.h"

#include "api/operations/ownership.h"
#include "api/resource/names.h"
#include "api/spec/experiment_shape.h"
#include "base/file.h"
#include "services/storage/bucket_access.h"

namespace shunter::jobs {

Status AuthorizeOnJob(const rpc::Caller& caller, std::string_view verb,
                      const vertex::CustomJob& job) {
  return rpc::Authorize(caller, {.allowed = rpc::Allowed::kOwner,
                                 .what = Format("{} the job {}", verb, BaseName(job.name())),
                                 .owner = spec::OwnerOf(job)});
}

Status AuthorizeWhatJobNames(const std::string& member, const vertex::CustomJobSpec& job_spec,
                             const storage::Buckets& buckets) {
  // An administrator's job has only a member's rights.
  const rpc::Caller job{.member = member};
  if (job.IsAdministrator()) return OkStatus();
  Strings written = spec::OutputFoldersOf(job_spec);
  if (!spec::OutputOf(job_spec).empty()) written.push_back(spec::OutputOf(job_spec));
  for (const std::string& uri : written) {
    RETURN_IF_ERROR(
        storage::AuthorizeUse(buckets, job, storage::BucketOfUri(uri), storage::Use::kWrite));
  }
  for (const vertex::WorkerPoolSpec& pool : job_spec.worker_pool_specs()) {
    for (const std::string& uri : pool.python_package_spec().package_uris()) {
      RETURN_IF_ERROR(
          storage::AuthorizeUse(buckets, job, storage::BucketOfUri(uri), storage::Use::kRead));
    }
  }
  const StatusOr<resource::Name> run = resource::ParseName(job_spec.experiment_run());
  if (!run.ok()) return OkStatus();
  return UnlessNotFound(buckets.Records().Read([&](const store::Snapshot& snapshot) {
    return operations::AuthorizeOwner(snapshot, job, "log a job to", run->Canonical());
  }));
}

}  // namespace shunter::jobs
