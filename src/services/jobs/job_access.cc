#include "services/jobs/job_access.h"

#include "api/operations/ownership.h"
#include "api/resource/names.h"
#include "api/spec/experiment_shape.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/context.pb.h"
#include "services/storage/bucket_access.h"

namespace shunter::jobs {
namespace {

// A job changes its run, and adds it to its experiment, which may be anybody's if it is one.
Status AuthorizeTracking(const store::Snapshot& snapshot, const rpc::Caller& job,
                         const vertex::CustomJobSpec& job_spec) {
  const StatusOr<resource::Name> experiment = resource::ParseName(job_spec.experiment());
  const StatusOr<resource::Name> run = resource::ParseName(job_spec.experiment_run());
  if (!experiment.ok() || !run.ok()) return OkStatus();
  const auto parent = snapshot.Get<vertex::Context>(experiment->Canonical());
  if (parent.ok() && parent->schema_title() != spec::kExperimentSchema)
    RETURN_IF_ERROR(operations::AuthorizeOwner(snapshot, job, "add a run to", parent->name()));
  return UnlessNotFound(
      operations::AuthorizeOwner(snapshot, job, "log a job to", run->Canonical()));
}

}  // namespace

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
  return buckets.Records().Read(
      [&](const store::Snapshot& snapshot) { return AuthorizeTracking(snapshot, job, job_spec); });
}

}  // namespace shunter::jobs
