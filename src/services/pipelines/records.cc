#include "services/pipelines/records.h"

#include <algorithm>

#include "api/spec/any_job.h"
#include "base/file.h"

namespace shunter::pipelines {
namespace {

std::string SpecNameOf(const std::string& job_name) { return job_name + "/specs/1"; }
std::string TasksIn(const std::string& job_name) { return job_name + "/tasks"; }

}  // namespace

const operations::Kind& PipelineJobs() {
  static const operations::Kind kKind(vertex::PipelineJob::default_instance(),
                                      {std::string(kPipelineJobs)});
  return kKind;
}

bool HasEnded(vertex::PipelineState state) {
  return state == vertex::PIPELINE_STATE_SUCCEEDED || state == vertex::PIPELINE_STATE_FAILED ||
         state == vertex::PIPELINE_STATE_CANCELLED;
}

std::string OwnerOf(const vertex::PipelineJob& job) {
  const auto label = job.labels().find(std::string(spec::kSubmitterLabel));
  return label == job.labels().end() ? "" : label->second;
}

std::string RunNameOf(int64_t root_id) { return Format("{}/{}", kPipelineRuns, root_id); }

vertex::CustomJob HolderOfSecrets(const std::string& run_name) {
  vertex::CustomJob holder;
  holder.set_name(run_name);
  return holder;
}

StatusOr<vertex::CustomJob> RunAsJob(const store::Snapshot& snapshot, const std::string& run_name) {
  ASSIGN_OR_RETURN(const auto run, snapshot.Get<PipelineRun>(run_name));
  ASSIGN_OR_RETURN(const auto job, snapshot.Get<vertex::PipelineJob>(run.job()));
  vertex::CustomJob holder = HolderOfSecrets(run_name);
  *holder.mutable_labels() = job.labels();
  return holder;
}

StatusOr<Strings> LiveRunsOf(const store::Snapshot& snapshot, const std::string& schedule_name) {
  Strings names;
  PipelineRun run;
  RETURN_IF_ERROR(snapshot.Scan({.collection = std::string(kPipelineRuns), .oldest_first = true},
                                run, [&](int64_t /*position*/) {
                                  if (run.schedule() == schedule_name) names.push_back(run.job());
                                  return true;
                                }));
  return names;
}

StatusOr<vertex::PipelineJob> InsertJob(store::Transaction& transaction, vertex::PipelineJob job) {
  ASSIGN_OR_RETURN(const int64_t position, transaction.PositionOf(job.name()));
  if (position != 0) {
    return AlreadyExists("The pipeline job {} already exists. Give another job id, or none.",
                         job.name());
  }
  vertex::PipelineJob apart;
  apart.set_name(SpecNameOf(job.name()));
  apart.mutable_pipeline_spec()->Swap(job.mutable_pipeline_spec());
  apart.mutable_runtime_config()->Swap(job.mutable_runtime_config());
  job.clear_runtime_config();
  const auto& fields = apart.pipeline_spec().fields();
  if (const auto info = fields.find("pipelineInfo"); info != fields.end())
    job.mutable_pipeline_spec()->mutable_fields()->insert(*info);
  RETURN_IF_ERROR(transaction.Put(job));
  RETURN_IF_ERROR(transaction.Put(apart));
  return job;
}

Status AttachSpec(const store::Snapshot& snapshot, vertex::PipelineJob& job) {
  ASSIGN_OR_RETURN(auto apart, snapshot.Get<vertex::PipelineJob>(SpecNameOf(job.name())));
  job.mutable_pipeline_spec()->Swap(apart.mutable_pipeline_spec());
  job.mutable_runtime_config()->Swap(apart.mutable_runtime_config());
  return OkStatus();
}

Status PutTask(store::Transaction& transaction, const PipelineTask& task) {
  RETURN_IF_ERROR(transaction.Delete(task.name()));
  return transaction.Put(task);
}

StatusOr<std::vector<PipelineTask>> TasksOf(const store::Snapshot& snapshot,
                                            const std::string& job_name) {
  ASSIGN_OR_RETURN(auto tasks, snapshot.All<PipelineTask>(TasksIn(job_name)));
  std::ranges::sort(tasks, {}, &PipelineTask::id);
  return tasks;
}

StatusOr<TaskChanges> ChangedTasks(const store::Snapshot& snapshot, const std::string& job_name,
                                   int64_t cursor) {
  constexpr size_t kPageBytes = size_t{1} << 20U;
  TaskChanges changes{.cursor = cursor};
  size_t bytes = 0;
  PipelineTask task;
  const auto take = [&](int64_t position) {
    changes.more = bytes >= kPageBytes;
    if (changes.more) return false;
    bytes += task.ByteSizeLong();
    changes.tasks.push_back(std::exchange(task, {}));
    changes.cursor = position;
    return true;
  };
  RETURN_IF_ERROR(snapshot.Scan(
      {.collection = TasksIn(job_name), .oldest_first = true, .from = cursor + 1}, task, take));
  std::ranges::sort(changes.tasks, {}, &PipelineTask::id);
  return changes;
}

}  // namespace shunter::pipelines
