#pragma once

#include <string>
#include <vector>

#include "api/operations/kind.h"
#include "proto/pipeline_records.pb.h"
#include "services/pipelines/node.h"

// How a pipeline job is stored. The record under its own name is *bare*: of its spec it has only
// `pipelineInfo`, and it lacks its runtime config and its tasks, which lie below it. All names here
// are stored ones.
namespace shunter::pipelines {

inline constexpr std::string_view kPipelineJobs = "pipelineJobs";
inline constexpr std::string_view kPipelineRuns = "pipelineRuns";

const operations::Kind& PipelineJobs();

bool HasEnded(vertex::PipelineState state);
std::string OwnerOf(const vertex::PipelineJob& job);

std::string RunNameOf(int64_t root_id);
// JobSecrets keeps a run's credentials as if they were those of this job.
vertex::CustomJob HolderOfSecrets(const std::string& run_name);
// The same with the labels of its job. NOT_FOUND once that has ended.
StatusOr<vertex::CustomJob> RunAsJob(const store::Snapshot& snapshot, const std::string& run_name);
// The names of the jobs that a schedule has started, and that have not ended.
StatusOr<Strings> LiveRunsOf(const store::Snapshot& snapshot, const std::string& schedule_name);

// Stores a new job, and returns it bare.
StatusOr<vertex::PipelineJob> InsertJob(store::Transaction& transaction, vertex::PipelineJob job);
// Adds its spec and runtime config to a bare job.
Status AttachSpec(const store::Snapshot& snapshot, vertex::PipelineJob& job);

// Moves the record to the end of the store, which is how ChangedTasks() finds it.
Status PutTask(store::Transaction& transaction, const PipelineTask& task);
// In the order of their ids.
StatusOr<std::vector<PipelineTask>> TasksOf(const store::Snapshot& snapshot,
                                            const std::string& job_name);

struct TaskChanges {
  std::vector<PipelineTask> tasks;
  int64_t cursor = 0;
  bool more = false;
};
// About a megabyte of the tasks that have changed since `cursor`, which is 0 at first.
StatusOr<TaskChanges> ChangedTasks(const store::Snapshot& snapshot, const std::string& job_name,
                                   int64_t cursor);

}  // namespace shunter::pipelines
