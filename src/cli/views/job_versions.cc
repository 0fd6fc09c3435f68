#include "cli/views/job_versions.h"

#include <set>

#include "api/spec/output_folders.h"
#include "base/file.h"
#include "client/launcher/inputs.h"
#include "client/storage_client.h"

namespace shunter::cli {
namespace {

// On Vertex, the start-up code of shunter's packages writes them into the job's output.
StatusOr<std::string> VersionsAtGoogle(client::JobClient& jobs, const spec::AnyJob& job) {
  if (spec::OutputOf(job.common.job_spec()).empty()) return "";
  ASSIGN_OR_RETURN(
      const resource::ObjectUri uri,
      resource::ParseObjectUri(Format("{}/{}.versions", ParentOf(spec::KeptFolderOf(job.common)),
                                      BaseName(job.common.name()))));
  ASSIGN_OR_RETURN(const Fd file, launcher::ScratchFile());
  const Status fetched = client::StorageClient(&jobs.Api()).Download(uri, file.Get());
  if (absl::IsNotFound(fetched)) return "";
  RETURN_IF_ERROR(fetched);
  return ReadAt(file.Get(), 0, size_t{1} << 20U);
}

}  // namespace

StatusOr<std::string> VersionsOf(client::JobClient& jobs, const spec::AnyJob& job) {
  if (jobs.Api().IsGoogle()) return VersionsAtGoogle(jobs, job);
  ASSIGN_OR_RETURN(const Json answer, jobs.Api().Call("POST", "/shunter/v1/jobs:versions",
                                                      DumpJson({{"name", job.common.name()}})));
  return JsonString(answer, "requirements");
}

std::string SummarizeVersions(std::string_view versions) {
  static const std::set<std::string_view> kFrameworks = {"jax",          "keras",      "lightning",
                                                         "scikit-learn", "tensorflow", "torch",
                                                         "transformers", "xgboost"};
  Strings named;
  int64_t others = 0;
  for (const std::string& line : Split(Trim(versions), '\n')) {
    const auto [name, version] = Cut(line, "==");
    if (line.starts_with("# ")) {
      named.push_back(line.substr(2));
    } else if (kFrameworks.contains(name)) {
      named.push_back(Format("{} {}", name, version));
    } else {
      ++others;
    }
  }
  return Format("{} and {}", Join(named, ", "), Counted(others, "other package"));
}

}  // namespace shunter::cli
