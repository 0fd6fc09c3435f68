#include "api/spec/output_folders.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include "api/spec/any_job.h"
#include "api/spec/config.h"
#include "base/crypto.h"
#include "base/file.h"

namespace shunter::spec {

std::string KeptFolderOf(const vertex::CustomJob& job) {
  const vertex::CustomJobSpec& spec = job.job_spec();
  const std::string resumed = spec.worker_pool_specs().empty()
                                  ? ""
                                  : VariableOf(spec.worker_pool_specs(0), kResumeVariable);
  const std::string id = IsDigits(resumed) ? resumed : BaseName(job.name());
  std::string output = OutputOf(spec);
  while (output.ends_with('/')) output.pop_back();
  if (!output.empty()) return Format("{}/workdir/{}", output, id);
  const auto search = job.labels().find(std::string(kTuningJobLabel));
  return Format("gs://{}/workdir/{}{}", kDefaultBucket,
                search == job.labels().end() ? "" : search->second + "/", id);
}

std::string NewOutputFolder(std::string_view staging) {
  const std::string stamp = absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone());
  return Format("{}/jobs/{}-{}", staging, stamp, RandomHex(3));
}

bool IsGeneratedOutput(std::string_view uri) {
  const Strings parts = Split(BaseName(uri), '-');
  return ParentOf(uri).ends_with("/jobs") && parts.size() == 3 && parts[0].size() == 8 &&
         parts[1].size() == 6 && IsDigits(parts[0] + parts[1]) && parts[2].size() == 6;
}

}  // namespace shunter::spec
