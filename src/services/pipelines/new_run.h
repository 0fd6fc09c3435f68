#pragma once

#include <string>

#include "api/pipeline/pipeline.h"
#include "api/pipeline/placeholders.h"
#include "google/cloud/aiplatform/v1/pipeline_service.pb.h"
#include "proto/pipeline_records.pb.h"
#include "services/pipelines/parts.h"

namespace shunter::pipelines {

// The records of a pipeline job that is not stored yet.
struct NewRun {
  vertex::PipelineJob job;
  // It has no environment.
  PipelineRun run;
  PipelineTask root;
  std::string pipeline_name;
  std::string root_bucket;
};

// Checks a request in full, and stores no job. Only what a caller may set is taken from it, so a
// job that was read back can be sent again. `schedule_time` is 0 unless a schedule asks.
StatusOr<NewRun> PrepareRun(const Parts& parts, const std::string& member,
                            const vertex::CreatePipelineJobRequest& request, Nanos schedule_time);

// The id of a job's root task and of its run record.
int64_t RootIdOf(const vertex::PipelineJob& job);

// `job` has its runtime config.
pipeline::Facts FactsOfRun(const vertex::PipelineJob& job, const PipelineRun& run,
                           const pipeline::Pipeline& pipeline, const std::string& project_id);

}  // namespace shunter::pipelines
