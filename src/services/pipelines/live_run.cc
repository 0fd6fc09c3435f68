#include "services/pipelines/live_run.h"

#include <algorithm>
#include <ranges>

#include "api/pipeline/check.h"
#include "api/resource/fields.h"
#include "api/rpc/wire_forms.h"
#include "api/store/owners.h"
#include "base/file.h"
#include "services/pipelines/importer.h"
#include "services/pipelines/lineage.h"
#include "services/pipelines/new_run.h"
#include "services/pipelines/records.h"
#include "services/pipelines/task_values.h"

namespace shunter::pipelines {
namespace {

// A change that only watchers wait for, such as a job's start, is held back for so long. It then
// shares a commit with the next launch, as a rule. After a crash it is simply found again.
constexpr Nanos kCommitDelay = 100 * kMillisecond;
// These bound one step, so that the first jobs start soon and a cancellation gets its turn.
constexpr size_t kMaxJobsOfStep = 32;
constexpr int kMaxTasksOfStep = 500;

PipelineValues ValuesOf(const Json& parameters, const tasks::Artifacts& artifacts) {
  PipelineValues values;
  for (const auto& one : parameters.items())
    (*values.mutable_parameters())[one.key()] = pipeline::ToValue(one.value());
  for (const auto& [key, list] : artifacts)
    (*values.mutable_artifacts())[key].mutable_artifacts()->Assign(list.begin(), list.end());
  return values;
}

tasks::Artifacts ArtifactsIn(const PipelineValues& values) {
  tasks::Artifacts artifacts;
  for (const auto& [key, list] : values.artifacts())
    artifacts[key].assign(list.artifacts().begin(), list.artifacts().end());
  return artifacts;
}

vertex::PipelineState FinalStateOf(const PipelineTask& root) {
  if (root.state() == TaskStates::SUCCEEDED) return vertex::PIPELINE_STATE_SUCCEEDED;
  return root.state() == TaskStates::FAILED ? vertex::PIPELINE_STATE_FAILED
                                            : vertex::PIPELINE_STATE_CANCELLED;
}

}  // namespace

LiveRun::LiveRun(Links links, vertex::PipelineJob job)
    : links_(std::move(links)),
      parts_(*links_.parts),
      job_(std::move(job)),
      cache_({.store = parts_.store, .paths = parts_.paths, .buckets = parts_.buckets}, job_),
      children_(parts_.runner, links_.wake) {}

StatusOr<std::unique_ptr<LiveRun>> LiveRun::Load(const store::Snapshot& snapshot, Links links,
                                                 vertex::PipelineJob job,
                                                 const std::string& project_id) {
  std::unique_ptr<LiveRun> live(new LiveRun(std::move(links), job));
  RETURN_IF_ERROR(AttachSpec(snapshot, job));
  StatusOr<pipeline::Pipeline> pipeline = pipeline::ReadPipeline(job.pipeline_spec());
  if (!pipeline.ok()) return DataLoss("Its spec cannot be read: {}", MessageOf(pipeline.status()));
  live->pipeline_ = *std::move(pipeline);
  ASSIGN_OR_RETURN(const auto run, snapshot.Get<PipelineRun>(RunNameOf(RootIdOf(job))));
  live->run_ = {.caller = {.shell = run.name(), .member = OwnerOf(job)},
                .facts = FactsOfRun(job, run, live->pipeline_, project_id),
                .labels = {job.labels().begin(), job.labels().end()},
                .typed_parameters = live->pipeline_.typed_parameters};
  if (!run.resumes().empty()) RETURN_IF_ERROR(live->cache_.Resume(snapshot, run.resumes()));

  const bool fails_fast =
      job.runtime_config().failure_policy() == vertex::PIPELINE_FAILURE_POLICY_FAIL_FAST;
  ASSIGN_OR_RETURN(auto tasks, TasksOf(snapshot, job.name()));
  ASSIGN_OR_RETURN(live->graph_,
                   Graph::Load(&live->pipeline_,
                               {.facts = live->run_.facts,
                                .fails_fast = fails_fast,
                                .is_cancelled = job.state() == vertex::PIPELINE_STATE_CANCELLING},
                               std::move(tasks)));
  for (const int64_t id : live->graph_->Working())
    live->children_.Follow(id, live->graph_->At(id).record.child());
  return live;
}

StatusOr<std::optional<Nanos>> LiveRun::Reconcile() {
  const store::ActingFor acting(run_.caller.member);
  if (!job_.has_start_time() && job_.state() != vertex::PIPELINE_STATE_CANCELLING) {
    if (!links_.has_turn()) return kNever;
    SetJobState(vertex::PIPELINE_STATE_RUNNING);
    *job_.mutable_start_time() = job_.update_time();
  }
  for (const int64_t id : children_.TakeDue()) RETURN_IF_ERROR(LookAt(id));
  if (job_.state() == vertex::PIPELINE_STATE_CANCELLING) RETURN_IF_ERROR(CancelChildren());
  ASSIGN_OR_RETURN(const bool more_are_ready, StartReadyTasks());

  if (const PipelineTask& root = graph_->Root().record; HasEnded(root.state())) {
    SetJobState(FinalStateOf(root));
    *job_.mutable_end_time() = job_.update_time();
    if (root.has_error()) *job_.mutable_error() = root.error();
    if (root.state() == TaskStates::CANCELLED)
      *job_.mutable_error() = rpc::ToProto(absl::CancelledError("The pipeline job was cancelled."));
    RETURN_IF_ERROR(Commit());
    parts_.secrets->Forget(run_.caller.shell);
    links_.on_end();
    return std::nullopt;
  }
  if (graph_->HasChanges()) commit_time_ = std::min(commit_time_, NowNanos() + kCommitDelay);
  if (job_has_changed_ || !unstored_jobs_.empty() || commit_time_ <= NowNanos())
    RETURN_IF_ERROR(Commit());
  if (more_are_ready) return 0;
  const Nanos next = std::min(commit_time_, graph_->NextRetryTime());
  return next == kNever ? kNever : std::max<Nanos>(0, next - NowNanos());
}

Status LiveRun::Cancel(const std::string& member) {
  if (job_.state() == vertex::PIPELINE_STATE_CANCELLING) return OkStatus();
  const store::ActingFor acting(run_.caller.member);
  SetJobState(vertex::PIPELINE_STATE_CANCELLING);
  if (!member.empty() || !run_.caller.member.empty())
    (*job_.mutable_labels())[std::string(spec::kCancellerLabel)] = member;
  graph_->Cancel();
  return Commit();
}

void LiveRun::SetJobState(vertex::PipelineState state) {
  job_.set_state(state);
  *job_.mutable_update_time() = resource::ToTimestamp(NowNanos());
  job_has_changed_ = true;
}

Status LiveRun::LookAt(int64_t id) {
  using Phase = tasks::Observation::Phase;
  const Node& leaf = graph_->At(id);
  ASSIGN_OR_RETURN(const tasks::Observation seen, parts_.runner->Observe(leaf.record.child()));
  if (!seen.main_job.empty() && seen.main_job != leaf.record.job())
    graph_->Edit(id).set_job(seen.main_job);
  // Its time in the queue is no part of how long it took.
  if (seen.start_time && leaf.record.state() == TaskStates::PENDING &&
      leaf.record.failed_children().empty())
    *graph_->Edit(id).mutable_start_time() = *seen.start_time;
  if (!seen.HasEnded()) {
    if (seen.phase == Phase::kRunning) graph_->MarkRunning(id);
    return OkStatus();
  }
  children_.Forget(id);
  if (seen.phase == Phase::kSucceeded) return TakeOutputs(leaf);
  if (seen.phase == Phase::kCancelled) {
    graph_->MarkCancelled(id);
  } else {
    const auto code = static_cast<StatusCode>(seen.error.code());
    graph_->Fail(id, {code == StatusCode::kOk ? StatusCode::kUnknown : code, seen.error.message()});
  }
  return OkStatus();
}

Status LiveRun::TakeOutputs(const Node& leaf) {
  const StatusOr<tasks::Outputs> read =
      parts_.runner->ReadOutputs(run_, TaskOf(leaf), leaf.record.child());
  PipelineValues outputs =
      read.ok() ? ValuesOf(read->parameters, read->artifacts) : PipelineValues();
  // Clients cannot read a value that is nested too deeply, and nor can the store.
  const Status usable = read.ok() ? rpc::AdmitRequest(outputs) : read.status();
  if (usable.ok()) return Complete(leaf, std::move(outputs), leaf.task->cache);
  graph_->Fail(leaf.record.id(), usable);
  return OkStatus();
}

Status LiveRun::Complete(const Node& leaf, PipelineValues outputs, bool is_cached) {
  const int64_t id = leaf.record.id();
  NameArtifacts(job_.name(), id, outputs);
  graph_->Edit(id).set_files_digest(cache_.DigestOf(outputs));
  graph_->Succeed(id, std::move(outputs));
  return cache_.Add(leaf.record, is_cached);
}

Status LiveRun::CancelChildren() {
  // The last first: they are the ones that wait, and would start in the room that others leave.
  for (const int64_t id : std::views::reverse(graph_->Working())) {
    if (!cancelled_.insert(id).second) continue;
    RETURN_IF_ERROR(parts_.runner->Cancel(run_.caller, graph_->At(id).record.child()));
  }
  return OkStatus();
}

StatusOr<bool> LiveRun::StartReadyTasks() {
  for (int count = 0; count < kMaxTasksOfStep && unstored_jobs_.size() < kMaxJobsOfStep; ++count) {
    const Node* leaf = graph_->NextReady();
    if (leaf == nullptr) return false;
    PipelineTask& task = graph_->Edit(leaf->record.id());
    task.set_execution(ExecutionNameOf(job_.name(), task.id()));
    if (task.kind() == PipelineTask::IMPORTER) {
      RETURN_IF_ERROR(Import(*leaf));
      continue;
    }
    task.set_cache_key(CacheKeyOf(pipeline_.name, *leaf));
    ASSIGN_OR_RETURN(const bool is_done, TakeFromCache(*leaf, leaf->task->cache));
    if (!is_done) RETURN_IF_ERROR(Launch(*leaf));
  }
  return true;
}

Status LiveRun::Import(const Node& leaf) {
  StatusOr<PipelineValues> imported = ImportedBy(leaf, run_.facts);
  if (!imported.ok()) {
    graph_->Fail(leaf.record.id(), imported.status());
    return OkStatus();
  }
  graph_->Edit(leaf.record.id()).set_cache_key(CacheKeyOfImport(*imported));
  ASSIGN_OR_RETURN(const bool is_done,
                   TakeFromCache(leaf, !leaf.component->AsImporter()->reimport));
  return is_done ? OkStatus() : Complete(leaf, *std::move(imported), /*is_cached=*/true);
}

StatusOr<bool> LiveRun::TakeFromCache(const Node& leaf, bool is_enabled) {
  if (leaf.record.has_start_time()) return false;
  ASSIGN_OR_RETURN(std::optional<PipelineTask> entry, cache_.Find(leaf, is_enabled));
  if (!entry) return false;
  PipelineTask& task = graph_->Edit(leaf.record.id());
  task.set_files_digest(entry->files_digest());
  // An importer that finds its artifact has done all of its work.
  const bool is_hit = task.kind() == PipelineTask::CONTAINER;
  if (is_hit) task.set_cached_from(entry->cached_from());
  graph_->Succeed(task.id(), std::move(*entry->mutable_outputs()),
                  is_hit ? TaskStates::SKIPPED : TaskStates::SUCCEEDED);
  return true;
}

Status LiveRun::Launch(const Node& leaf) {
  const int64_t id = leaf.record.id();
  // Preparing removes what an earlier try left, so that try's end must not be lost in a crash.
  if (leaf.record.has_retry_time()) RETURN_IF_ERROR(Commit());
  StatusOr<tasks::Launch> launch = parts_.runner->Prepare(run_, TaskOf(leaf));
  if (!launch.ok()) {
    graph_->Fail(id, launch.status());
    return OkStatus();
  }
  graph_->Edit(id).mutable_notices()->Assign(launch->notices.begin(), launch->notices.end());
  if (std::optional<jobs::JobRecord>& record = launch->job) {
    graph_->Begin(id, record->job.name());
    graph_->Edit(id).set_job(record->job.name());
    unstored_jobs_.push_back(*std::move(record));
    unstored_tasks_.push_back(id);
    return OkStatus();
  }
  // Earlier tasks' ends are stored first, since this one may delete the operations that tell of
  // them. The write below then holds only this task, and so can be repeated on a full disk.
  RETURN_IF_ERROR(Commit());
  const Status started =
      launch->start_alone([&](store::Transaction& transaction, const std::string& child) {
        graph_->Begin(id, child);
        return Write(transaction, graph_->TakeChanged());
      });
  if (leaf.record.child().empty()) {
    graph_->Fail(id, started.ok() ? Internal("Its work was not stored.") : started);
    return OkStatus();
  }
  RETURN_IF_ERROR(started);
  unstored_tasks_.push_back(id);
  Committed();
  return OkStatus();
}

tasks::Task LiveRun::TaskOf(const Node& leaf) const {
  tasks::Task task{.component = leaf.component,
                   .name = leaf.record.key(),
                   .id = leaf.record.id(),
                   .parameters = ParametersOf(leaf),
                   .inputs = ArtifactsIn(leaf.record.inputs())};
  PipelineValues planned = ValuesOf(Json::object(), tasks::PlannedOutputs(run_, task));
  NameArtifacts(job_.name(), task.id, planned);
  task.outputs = ArtifactsIn(planned);
  return task;
}

Status LiveRun::Commit() {
  const std::vector<const PipelineTask*> changed = graph_->TakeChanged();
  const auto write = [&](store::Transaction& transaction) { return Write(transaction, changed); };
  if (!unstored_jobs_.empty()) {
    RETURN_IF_ERROR(parts_.runner->StartJobs(std::exchange(unstored_jobs_, {}), write));
  } else if (job_.state() == vertex::PIPELINE_STATE_RUNNING) {
    RETURN_IF_ERROR(parts_.store->Write(write));
  } else {
    RETURN_IF_ERROR(parts_.store->WriteUrgently(write));
  }
  Committed();
  return OkStatus();
}

Status LiveRun::Write(store::Transaction& transaction,
                      std::span<const PipelineTask* const> changed) const {
  for (const PipelineTask* task : changed) RETURN_IF_ERROR(PutTask(transaction, *task));
  RETURN_IF_ERROR(RecordLineage(transaction, job_, graph_->Root().record, changed));
  RETURN_IF_ERROR(cache_.Store(transaction));
  if (HasEnded(job_.state())) RETURN_IF_ERROR(transaction.Delete(run_.caller.shell));
  return job_has_changed_ ? transaction.Put(job_) : OkStatus();
}

void LiveRun::Committed() {
  job_has_changed_ = false;
  commit_time_ = kNever;
  cache_.Stored();
  for (const int64_t id : std::exchange(unstored_tasks_, {}))
    children_.Follow(id, graph_->At(id).record.child());
  links_.events->Publish(HasEnded(job_.state()) ? RunEvent::Kind::kEnded : RunEvent::Kind::kChanged,
                         job_);
}

}  // namespace shunter::pipelines
