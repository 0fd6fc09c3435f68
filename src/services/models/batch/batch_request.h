#pragma once

#include "api/spec/job_shape.h"
#include "google/cloud/aiplatform/v1/batch_prediction_job.pb.h"
#include "node/serving/plan.h"

namespace shunter::models {

// Refuses what Vertex would, and what shunter cannot do. It does not look at buckets or models.
Status CheckBatchRequest(const vertex::BatchPredictionJob& job);

// For a job that has passed that check, and has its outputInfo.
serving::BatchPlan BatchPlanOf(const vertex::BatchPredictionJob& job);
std::string WorkFolderOf(const vertex::BatchPredictionJob& job);
int ReplicasOf(const vertex::BatchPredictionJob& job);

}  // namespace shunter::models
