#include "services/pipelines/lineage.h"

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/crypto.h"
#include "base/file.h"
#include "services/pipelines/records.h"
#include "services/tracking/metadata/graph.h"

namespace shunter::pipelines {
namespace {

using store::Transaction;

constexpr const char* kSchemaVersion = "0.0.1";
constexpr const char* kPipelineSchema = "system.Pipeline";

vertex::Execution::State ExecutionStateOf(TaskState state) {
  switch (state) {
    case TaskStates::SUCCEEDED:
      return vertex::Execution::COMPLETE;
    case TaskStates::SKIPPED:
      return vertex::Execution::CACHED;
    case TaskStates::FAILED:
      return vertex::Execution::FAILED;
    case TaskStates::CANCELLED:
    case TaskStates::NOT_TRIGGERED:
      return vertex::Execution::CANCELLED;
    default:
      return vertex::Execution::RUNNING;
  }
}

const char* ExecutionSchemaOf(const PipelineTask& task) {
  if (task.parent_id() == 0) return "system.Run";
  if (task.kind() == PipelineTask::IMPORTER) return "system.ImporterExecution";
  return IsLeaf(task) ? "system.ContainerExecution" : "system.DagExecution";
}

// Passes over what users have deleted, and what is too large for the metadata store.
Status Tolerated(const Status& status) {
  return absl::IsInvalidArgument(status) ? OkStatus() : UnlessNotFound(status);
}

vertex::Context NewContext(const char* schema, const std::string& display_name) {
  vertex::Context context;
  context.set_display_name(display_name);
  context.set_schema_title(schema);
  context.set_schema_version(kSchemaVersion);
  return context;
}

// For when `wanted` is no id, or is taken, as by an experiment of the same name.
std::string OtherId(const std::string& wanted, const std::string& salt) {
  constexpr size_t kLongestStem = 100;
  return Format("{}-{}", resource::IsId(wanted) ? wanted.substr(0, kLongestStem) : "pipeline",
                Sha256(wanted + salt).substr(0, 12));
}

StatusOr<vertex::Context> EnsurePipelineContext(Transaction& transaction,
                                                const std::string& contexts,
                                                const std::string& name) {
  const vertex::Context fresh = NewContext(kPipelineSchema, name);
  if (resource::IsId(name)) {
    ASSIGN_OR_RETURN(vertex::Context context,
                     metadata::Contexts().Ensure(transaction, JoinPath(contexts, name), fresh));
    if (context.schema_title() == kPipelineSchema) return context;
  }
  return metadata::Contexts().Ensure(transaction, JoinPath(contexts, OtherId(name, "")), fresh);
}

class LineageWriter {
 public:
  LineageWriter(Transaction* transaction, const vertex::PipelineJob& job, const PipelineTask& root)
      : transaction_(transaction),
        pipeline_context_(job.job_detail().pipeline_context().name()),
        run_context_(job.job_detail().pipeline_run_context().name()),
        run_execution_(root.execution()) {}

  Status AddArtifacts(const PipelineTask& task) const {
    // Those of a cache hit are there already.
    if (!IsLeaf(task) || task.state() != TaskStates::SUCCEEDED) return OkStatus();
    for (const auto& [key, list] : task.outputs().artifacts()) {
      for (const vertex::Artifact& artifact : list.artifacts()) {
        RETURN_IF_ERROR(Tolerated(
            metadata::Artifacts().Ensure(*transaction_, artifact.name(), artifact).status()));
      }
    }
    return OkStatus();
  }

  Status AddExecution(const PipelineTask& task) const {
    ASSIGN_OR_RETURN(const int64_t position, transaction_->PositionOf(task.execution()));
    if (position == 0) {
      RETURN_IF_ERROR(Tolerated(Insert(task)));
    } else if (HasEnded(task.state())) {
      RETURN_IF_ERROR(Tolerated(Update(task)));
    }
    // The run's outputs are its metrics, since get_pipeline_df() makes columns of them all.
    return IsLeaf(task) ? Connect(task, task.outputs(), vertex::Event::OUTPUT) : OkStatus();
  }

 private:
  static vertex::Execution StoredFormOf(const PipelineTask& task) {
    constexpr size_t kLargestMetadata = size_t{1} << 19U;
    vertex::Execution execution = ExecutionOf(task);
    if (execution.ByteSizeLong() > kLargestMetadata) execution.clear_metadata();
    return execution;
  }

  Status Insert(const PipelineTask& task) const {
    vertex::Execution execution = StoredFormOf(task);
    RETURN_IF_ERROR(metadata::Executions().Insert(*transaction_, task.execution(), execution));
    RETURN_IF_ERROR(Tolerated(metadata::AddMember(*transaction_, run_context_, task.execution())));
    if (task.parent_id() == 0) {
      RETURN_IF_ERROR(
          Tolerated(metadata::AddMember(*transaction_, pipeline_context_, task.execution())));
    }
    return Connect(task, task.inputs(), vertex::Event::INPUT);
  }

  // It keeps what the task itself has added to its execution.
  Status Update(const PipelineTask& task) const {
    const vertex::Execution ended = StoredFormOf(task);
    ASSIGN_OR_RETURN(auto execution, transaction_->Get<vertex::Execution>(task.execution()));
    execution.set_state(ended.state());
    execution.mutable_metadata()->MergeFrom(ended.metadata());
    return operations::Kind::Save(*transaction_, execution);
  }

  Status Connect(const PipelineTask& task, const PipelineValues& values,
                 vertex::Event::Type type) const {
    vertex::Event event;
    event.set_type(type);
    *event.mutable_event_time() = resource::ToTimestamp(NowNanos());
    for (const auto& [key, list] : values.artifacts()) {
      for (const vertex::Artifact& artifact : list.artifacts()) {
        event.set_artifact(artifact.name());
        event.set_execution(task.execution());
        RETURN_IF_ERROR(Tolerated(metadata::AddEvent(*transaction_, event)));
        // A task's input is the output of another, or the run's input.
        if (type == vertex::Event::INPUT && task.parent_id() != 0) continue;
        RETURN_IF_ERROR(
            Tolerated(metadata::AddMember(*transaction_, run_context_, artifact.name())));
        if (type == vertex::Event::INPUT || artifact.schema_title() != "system.Metrics") continue;
        event.set_execution(run_execution_);
        RETURN_IF_ERROR(Tolerated(metadata::AddEvent(*transaction_, event)));
      }
    }
    return OkStatus();
  }

  Transaction* transaction_;
  std::string pipeline_context_;
  std::string run_context_;
  std::string run_execution_;
};

}  // namespace

std::string MetadataStoreOf(const std::string& job_name) {
  return resource::LocationOf(job_name) + "/metadataStores/default";
}

std::string ExecutionNameOf(const std::string& job_name, int64_t task_id) {
  return Format("{}/executions/{}", MetadataStoreOf(job_name), task_id);
}

void NameArtifacts(const std::string& job_name, int64_t task_id, PipelineValues& outputs) {
  for (auto& [key, list] : *outputs.mutable_artifacts()) {
    for (int i = 0; i < list.artifacts_size(); ++i) {
      vertex::Artifact& artifact = *list.mutable_artifacts(i);
      if (artifact.display_name().empty()) artifact.set_display_name(key);
      if (artifact.schema_version().empty()) artifact.set_schema_version(kSchemaVersion);
      artifact.set_state(vertex::Artifact::LIVE);
      if (!artifact.name().empty()) continue;
      // The same each time, since a task's outputs are planned again after a restart.
      artifact.set_name(Format("{}/artifacts/{}-{}", MetadataStoreOf(job_name), task_id,
                               Sha256(Format("{} {}", i, key)).substr(0, 12)));
    }
  }
}

vertex::Execution ExecutionOf(const PipelineTask& task) {
  vertex::Execution execution;
  execution.set_name(task.execution());
  execution.set_display_name(task.task_name());
  execution.set_state(ExecutionStateOf(task.state()));
  execution.set_schema_title(ExecutionSchemaOf(task));
  execution.set_schema_version(kSchemaVersion);
  *execution.mutable_create_time() = task.has_start_time() ? task.start_time() : task.create_time();
  *execution.mutable_update_time() = task.has_end_time() ? task.end_time() : task.create_time();
  auto& fields = *execution.mutable_metadata()->mutable_fields();
  for (const auto& [name, value] : task.inputs().parameters()) fields["input:" + name] = value;
  for (const auto& [name, value] : task.outputs().parameters()) fields["output:" + name] = value;
  return execution;
}

Status BeginLineage(Transaction& transaction, const std::string& pipeline_name,
                    vertex::PipelineJob& job) {
  const std::string contexts = MetadataStoreOf(job.name()) + "/contexts";
  const std::string id = BaseName(job.name());
  std::string name = JoinPath(contexts, id);
  RETURN_IF_ERROR(metadata::EnsureDefaultStore(transaction, name));
  auto& detail = *job.mutable_job_detail();
  ASSIGN_OR_RETURN(*detail.mutable_pipeline_context(),
                   EnsurePipelineContext(transaction, contexts, pipeline_name));
  // The SDK finds the job by the display name.
  vertex::Context run = NewContext("system.PipelineRun", id);
  ASSIGN_OR_RETURN(const int64_t taken, transaction.PositionOf(name));
  if (taken != 0) name = JoinPath(contexts, OtherId(id, resource::NewId()));
  RETURN_IF_ERROR(metadata::Contexts().Insert(transaction, name, run));
  RETURN_IF_ERROR(metadata::AddChild(transaction, detail.pipeline_context().name(), name));
  return transaction.Load(name, *detail.mutable_pipeline_run_context());
}

Status RecordLineage(Transaction& transaction, const vertex::PipelineJob& job,
                     const PipelineTask& root, std::span<const PipelineTask* const> tasks) {
  const LineageWriter writer(&transaction, job, root);
  // One of these tasks may have taken what another made.
  for (const PipelineTask* task : tasks) RETURN_IF_ERROR(writer.AddArtifacts(*task));
  for (const PipelineTask* task : tasks) {
    if (!task->execution().empty()) RETURN_IF_ERROR(writer.AddExecution(*task));
  }
  return OkStatus();
}

}  // namespace shunter::pipelines
