#pragma once

#include "api/spec/document.h"
#include "api/spec/job_file.h"

// The work of a training pipeline: a definition's URI, and inputs that are free in form.
namespace shunter::spec {

// Sets the draft's job, less its name and labels, from the inputs of a custom or a tuning task.
void ReadTrainingTask(const std::string& definition, const Node& inputs, JobDraft& draft);

// Sets both fields of `pipeline`, a TrainingPipeline's JSON, to run `job`.
void WriteTrainingTask(const AnyJob& job, Json& pipeline);

// The display name that Vertex gives the custom job of a pipeline that has this one.
std::string BackingJobName(const std::string& pipeline);
// The key of a pipeline's trainingTaskMetadata that names its job.
std::string BackingJobKey(const AnyJob& job);

}  // namespace shunter::spec
