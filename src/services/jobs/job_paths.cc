#include "services/jobs/job_paths.h"

#include "base/file.h"
#include "services/logs/job_logs.h"
#include "services/storage/bucket_access.h"

namespace shunter::jobs {

std::string MetricFileIn(const std::string& folder, const Member& member) {
  return Format("{}/{}.metrics", folder, member.Name());
}

std::string JobPaths::LogFolderOf(const std::string& job_name) const {
  const JobName name(job_name);
  return logs::JobFolder(state_.Logs(), name.project_number, name.id);
}

std::string JobPaths::MetricsFolderOf(const std::string& job_name) const {
  return Format("{}/{}", state_.Metrics(), JobName(job_name).id);
}

std::string JobPaths::FolderOfUri(std::string_view uri) const {
  ConsumePrefix(uri, "gs://");
  // Made absolute first, so that no `..` leads out of the buckets.
  return state_.Buckets() + AbsolutePath(Format("/{}", uri));
}

std::string JobPaths::BucketFolderOf(std::string_view uri) const {
  return JoinPath(state_.Buckets(), storage::BucketOfUri(uri));
}

std::string JobPaths::WorkFolderOf(const std::string& job_name) const {
  return Format("{}/{}", state_.WorkingFolders(), JobName(job_name).id);
}

}  // namespace shunter::jobs
