#include "services/jobs/versions_route.h"

#include <fcntl.h>

#include <ranges>

#include "api/spec/any_job.h"
#include "base/file.h"
#include "node/python/versions.h"
#include "services/logs/job_logs.h"

namespace shunter::jobs {

StatusOr<http::Response> AnswerVersions(const std::string& name, const JobPaths& paths) {
  constexpr size_t kLargestList = size_t{1} << 20U;
  const std::string folder = paths.LogFolderOf(name);
  const auto first_trial = spec::HasTrials(name) ? std::optional(Strings{"1"}) : std::nullopt;
  ASSIGN_OR_RETURN(const Strings logs, logs::FilesIn(folder, first_trial));
  std::string text;
  for (const std::string& log : std::views::reverse(logs)) {
    // The replica wrote it, and could have made it a link or a pipe.
    const StatusOr<Fd> file =
        Open(node::VersionsFileOf(JoinPath(folder, log)), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file.ok()) text = ReadAt(file->Get(), 0, kLargestList).value_or("");
    if (!text.empty()) break;
  }
  return http::JsonTextResponse(DumpJson({{"requirements", text}}));
}

}  // namespace shunter::jobs
