#pragma once

#include <string>

#include "api/spec/job_shape.h"
#include "api/store/store.h"
#include "google/cloud/aiplatform/v1/custom_job.pb.h"
#include "proto/tracking.pb.h"

// What Vertex records of a job in its Tensorboard and its experiment. Whichever of them the job
// names is made if it is missing, so that a job that was written for Google's runs here as it is.
namespace shunter::experiments {

inline constexpr std::string_view kTrackedJobs = "trackedJobs";

// The name of its record, or "" if the job names neither.
std::string TrackedNameOf(const vertex::CustomJob& job);

// The name of the context that it logs to, or else of the one for its Tensorboard, or "".
std::string ExperimentOf(const vertex::CustomJob& job);

// In the commit that stores a new job, so that its run exists before a replica can ask for it.
Status BeginTracking(store::Transaction& transaction, const vertex::CustomJob& job);
// Makes a TensorboardRun for a folder of the job's event files, and the experiment run around it.
Status EnsureBoardRun(store::Transaction& transaction, const std::string& name,
                      const std::string& folder, TrackedJob& tracked);
// Ends the runs that are still RUNNING as the job ended, and deletes the record.
Status EndTracking(store::Transaction& transaction, const TrackedJob& tracked,
                   vertex::JobState state);

}  // namespace shunter::experiments
