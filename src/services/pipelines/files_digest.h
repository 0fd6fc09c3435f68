#pragma once

#include <string>

#include "proto/pipeline_records.pb.h"
#include "services/jobs/job_paths.h"
#include "services/storage/buckets.h"

namespace shunter::pipelines {

// A hash of the names, sizes and times of the files that these artifacts have in the service's
// buckets. It changes when one is added, removed or replaced. It is "" if that cannot be told, as
// when `member` may not read them.
std::string DigestOfFiles(const PipelineValues& values, const std::string& member,
                          const jobs::JobPaths& paths, const storage::Buckets& buckets);

}  // namespace shunter::pipelines
