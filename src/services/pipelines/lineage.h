#pragma once

#include <span>
#include <string>

#include "api/store/store.h"
#include "services/pipelines/node.h"

// What a pipeline job leaves in the default metadata store of its location. Users may change or
// delete any of that while the job runs, and it does not fail the job.
namespace shunter::pipelines {

std::string MetadataStoreOf(const std::string& job_name);
std::string ExecutionNameOf(const std::string& job_name, int64_t task_id);
// Gives each artifact that has no name a name of that task's, and its key for a display name.
void NameArtifacts(const std::string& job_name, int64_t task_id, PipelineValues& outputs);

// A task as an execution, with its parameters in `input:NAME` and `output:NAME`.
vertex::Execution ExecutionOf(const PipelineTask& task);

// Makes the contexts of the pipeline and of the run, and puts them in the job's detail.
Status BeginLineage(store::Transaction& transaction, const std::string& pipeline_name,
                    vertex::PipelineJob& job);

// Adds the executions, artifacts and events of the tasks that have just changed.
Status RecordLineage(store::Transaction& transaction, const vertex::PipelineJob& job,
                     const PipelineTask& root, std::span<const PipelineTask* const> tasks);

}  // namespace shunter::pipelines
