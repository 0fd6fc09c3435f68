#pragma once

#include <string>

#include "api/spec/job_shape.h"
#include "api/store/store.h"
#include "google/cloud/aiplatform/v1/pipeline_service.pb.h"

// Pipeline jobs as Vertex's Get and List show them.
namespace shunter::pipelines {

StatusOr<vertex::PipelineJob> GetWholeJob(store::Store& store, const std::string& name);

// A job has no `jobDetail` there unless the read mask asks for it. The mask may reach into
// `pipelineSpec`, and a filter may name `pipeline_name` and `pipeline_job_user_id`.
StatusOr<vertex::ListPipelineJobsResponse> ListJobs(store::Store& store,
                                                    vertex::ListPipelineJobsRequest request);

}  // namespace shunter::pipelines
