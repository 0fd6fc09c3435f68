#include "services/pipelines/deletion.h"

#include "api/resource/names.h"
#include "base/file.h"
#include "services/pipelines/records.h"

namespace shunter::pipelines {
namespace {

struct Doomed {
  std::vector<vertex::PipelineJob> runs;
  Strings custom_jobs;
  Strings searches;
};

void AddChildren(const PipelineTask& task, Doomed& doomed) {
  Strings children(task.failed_children().begin(), task.failed_children().end());
  children.push_back(task.child());
  for (const std::string& child : children) {
    if (spec::HasTrials(child)) doomed.searches.push_back(child);
    if (BaseName(ParentOf(child)) == spec::kCustomJobs) doomed.custom_jobs.push_back(child);
  }
}

StatusOr<Doomed> FindDoomed(const store::Snapshot& snapshot, const Strings& names) {
  Doomed doomed;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(auto job, snapshot.Get<vertex::PipelineJob>(name));
    if (!HasEnded(job.state())) {
      return FailedPrecondition(
          "The pipeline job {} is {}. Cancel it and wait for its end before deleting it.", name,
          vertex::PipelineState_Name(job.state()));
    }
    doomed.runs.push_back(std::move(job));
    // A job with a damaged record can be deleted too, though not its children.
    const auto tasks = TasksOf(snapshot, name);
    if (absl::IsDataLoss(tasks.status())) continue;
    RETURN_IF_ERROR(tasks.status());
    for (const PipelineTask& task : *tasks) AddChildren(task, doomed);
  }
  return doomed;
}

// Returns their names and states.
StatusOr<std::vector<vertex::CustomJob>> DeleteEnded(store::Transaction& transaction,
                                                     const Strings& names) {
  std::vector<vertex::CustomJob> deleted;
  for (const std::string& name : names) {
    const StatusOr<vertex::CustomJob> job = transaction.Get<vertex::CustomJob>(name);
    if (!job.ok() || !spec::HasEnded(job->state())) continue;
    RETURN_IF_ERROR(transaction.Delete(name));
    deleted.emplace_back().set_name(name);
    deleted.back().set_state(job->state());
  }
  return deleted;
}

}  // namespace

StatusOr<google::longrunning::Operation> DeleteRuns(const Parts& parts, const RunEvents& events,
                                                    const Strings& names,
                                                    const DeletionResponse& respond) {
  Doomed doomed;
  std::vector<vertex::CustomJob> children;
  google::longrunning::Operation operation;
  RETURN_IF_ERROR(parts.store->WriteUrgently([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(doomed, FindDoomed(transaction, names));
    ASSIGN_OR_RETURN(children, DeleteEnded(transaction, doomed.custom_jobs));
    for (const std::string& name : names) {
      RETURN_IF_ERROR(transaction.Delete(name));
      RETURN_IF_ERROR(transaction.DeleteBelow(name));
    }
    vertex::DeleteOperationMetadata metadata;
    *metadata.mutable_generic_metadata() = operations::MetadataNow();
    ASSIGN_OR_RETURN(operation,
                     operations::RecordDone(transaction, resource::LocationOf(names.front()),
                                            metadata, *respond(doomed.runs)));
    return OkStatus();
  }));
  for (const vertex::PipelineJob& job : doomed.runs) events.Publish(RunEvent::Kind::kDeleted, job);
  for (const vertex::CustomJob& job : children) {
    parts.job_events->Publish({.kind = jobs::JobEvent::Kind::kDeleted, .job = &job});
    LogIfError(RemoveTree(parts.paths->LogFolderOf(job.name())));
  }
  // A search that its owner has extended since is live again, and stays.
  for (const std::string& search : doomed.searches)
    parts.all_jobs->Delete(search).status().IgnoreError();
  return operation;
}

}  // namespace shunter::pipelines
