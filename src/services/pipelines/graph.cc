#include "services/pipelines/graph.h"

#include <algorithm>
#include <cmath>

#include "api/resource/fields.h"
#include "api/rpc/method_table.h"
#include "base/file.h"
#include "services/pipelines/task_values.h"

namespace shunter::pipelines {
namespace {

// Groups and iterations do not count as tasks, but must not grow without bound either.
constexpr int64_t kMaxNodesPerTask = 10;

PipelineTask::Kind KindOf(const pipeline::Component& component, PipelineTask::Kind of_dag) {
  if (component.AsDag() != nullptr) return of_dag;
  return component.AsImporter() != nullptr ? PipelineTask::IMPORTER : PipelineTask::CONTAINER;
}

PipelineTask::Kind KindOf(const pipeline::Pipeline& pipeline, const pipeline::Task& task) {
  return task.iterator ? PipelineTask::LOOP
                       : KindOf(pipeline.ComponentOf(task), PipelineTask::GROUP);
}

// Those directly in a component, or the component itself.
int64_t LeavesOf(const pipeline::Pipeline& pipeline, const pipeline::Component& component) {
  if (component.AsDag() == nullptr) return 1;
  return std::ranges::count_if(component.AsDag()->tasks, [&](const auto& one) {
    return !one.second.iterator && pipeline.ComponentOf(one.second).AsDag() == nullptr;
  });
}

// An output that is a list counts as one until the task has ended.
int64_t ArtifactsOf(const Node& leaf) {
  int64_t made = 0;
  for (const auto& [key, list] : leaf.record.outputs().artifacts()) made += list.artifacts_size();
  return std::max<int64_t>(made, std::ssize(leaf.component->outputs.artifacts));
}

Status TooMany(int64_t limit, std::string_view what) {
  return absl::ResourceExhaustedError(
      Format("The run would have over {} {}, which is the limit. Loop over fewer items, and let "
             "each task do more.",
             limit, what));
}

// A policy on a nested pipeline is for the tasks in it that have none.
pipeline::RetryPolicy RetryPolicyOf(const Node& leaf) {
  for (const Node* node = &leaf; node->task != nullptr; node = node->parent) {
    if (node->task->retry.max_retries > 0) return node->task->retry;
  }
  return {};
}

Nanos BackOff(const pipeline::RetryPolicy& policy, int earlier_retries) {
  constexpr double kLongestSeconds = 365.0 * 24 * 3600;
  if (policy.backoff_seconds <= 0) return 0;
  const double seconds = policy.backoff_seconds * std::pow(policy.backoff_factor, earlier_retries);
  return static_cast<Nanos>(std::min({kLongestSeconds, policy.max_backoff_seconds, seconds}) *
                            kSecond);
}

std::pair<Nanos, int64_t> RetryOf(const PipelineTask& task) {
  return {resource::FromTimestamp(task.retry_time()), task.id()};
}

PipelineTask NewTask(const std::string& job_name, int64_t id, Nanos now) {
  PipelineTask task;
  task.set_name(Format("{}/tasks/{}", job_name, id));
  task.set_id(id);
  task.set_state(TaskStates::PENDING);
  *task.mutable_create_time() = resource::ToTimestamp(now);
  return task;
}

}  // namespace

PipelineTask RootTask(const std::string& job_name, int64_t id, PipelineValues inputs, Nanos now) {
  PipelineTask root = NewTask(job_name, id, now);
  root.set_kind(PipelineTask::GROUP);
  root.set_task_name(BaseName(job_name));
  root.set_unique_name(root.task_name());
  *root.mutable_inputs() = std::move(inputs);
  return root;
}

StatusOr<std::unique_ptr<Graph>> Graph::Load(const pipeline::Pipeline* pipeline, Options options,
                                             std::vector<PipelineTask> stored) {
  if (stored.empty()) return DataLoss("The records of the run's tasks are missing.");
  std::unique_ptr<Graph> graph(new Graph(pipeline, std::move(options)));
  for (PipelineTask& record : stored) {
    ASSIGN_OR_RETURN(Node* const node, graph->Link(std::move(record)));
    const PipelineTask& task = node->record;
    graph->has_failure_ |= task.state() == TaskStates::FAILED;
    if (IsLeaf(task) && task.has_start_time()) graph->artifact_count_ += ArtifactsOf(*node);
    if (task.kind() == PipelineTask::LOOP && task.has_start_time() && !node->HasEnded())
      RETURN_IF_ERROR(LoadItems(*node).status());
    if (!task.child().empty() && !node->HasEnded()) graph->working_.insert(task.id());
  }
  graph->RevisitAll();
  graph->Settle();
  return graph;
}

StatusOr<Node*> Graph::Link(PipelineTask record) {
  if (nodes_.empty())
    return &nodes_.emplace_back(Node{.record = std::move(record), .component = &pipeline_->root});
  const auto damage = [&] { return DataLoss("The record {} is damaged.", record.name()); };
  const int64_t first = Root().record.id();
  if (record.id() != first + std::ssize(nodes_) || record.parent_id() < first ||
      record.parent_id() >= record.id())
    return damage();
  Node& parent = Mutable(record.parent_id());
  const bool is_iteration = parent.record.kind() == PipelineTask::LOOP;
  const pipeline::Dag* dag = parent.component->AsDag();
  if (!is_iteration && (dag == nullptr || !dag->tasks.contains(record.key()))) return damage();
  const pipeline::Task& task = is_iteration ? *parent.task : dag->tasks.at(record.key());
  Node& node = nodes_.emplace_back(
      Node{.record = std::move(record),
           .task = &task,
           .component = &pipeline_->ComponentOf(task),
           .parent = &parent,
           .outlasts_failure = parent.outlasts_failure || task.runs_after_failure});
  parent.children.push_back(&node);
  if (!node.HasEnded()) ++parent.unfinished_children;
  if (IsLeaf(node.record)) ++leaf_count_;
  if (is_iteration) return &node;
  parent.by_key[node.record.key()] = &node;
  // Siblings are made in an order in which these come first.
  for (const std::string& key : task.upstream) {
    Node& upstream = *parent.by_key.at(key);
    upstream.downstream.push_back(&node);
    if (!upstream.HasEnded()) ++node.unfinished_upstream;
  }
  return &node;
}

Node& Graph::AddChild(Node& parent, const std::string& key, PipelineTask::Kind kind) {
  PipelineTask record = NewTask(options_.facts.job_resource_name,
                                Root().record.id() + std::ssize(nodes_), options_.now());
  record.set_parent_id(parent.record.id());
  record.set_key(key);
  record.set_kind(kind);
  Node& node = *Link(std::move(record)).value();
  PipelineTask& task = Changed(node);
  if (node.IsIteration()) {
    task.set_index(static_cast<int>(parent.children.size()) - 1);
    task.set_task_name(Format("{}-iteration-{}", key, task.index()));
  } else {
    task.set_task_name(node.task->display_name);
    task.mutable_after()->Assign(node.task->upstream.begin(), node.task->upstream.end());
  }
  const std::string& own = node.IsIteration() ? task.task_name() : key;
  task.set_unique_name(
      parent.parent == nullptr ? own : Format("{}.{}", parent.record.unique_name(), own));
  to_visit_.push_back(&node);
  return node;
}

PipelineTask& Graph::Changed(Node& node) {
  if (!std::exchange(node.is_changed, true)) changed_.push_back(&node);
  return node.record;
}

std::vector<const PipelineTask*> Graph::TakeChanged() {
  std::vector<const PipelineTask*> records;
  for (Node* node : std::exchange(changed_, {})) {
    node->is_changed = false;
    records.push_back(&node->record);
  }
  return records;
}

void Graph::SetState(Node& node, TaskState state, const Status& error) {
  PipelineTask& task = Changed(node);
  task.set_state(state);
  auto& entry = *task.add_history();
  entry.set_state(state);
  *entry.mutable_update_time() = resource::ToTimestamp(options_.now());
  if (!error.ok()) *entry.mutable_error() = rpc::ToProto(error);
}

void Graph::Settle() {
  while (!to_visit_.empty()) {
    Node& node = *to_visit_.front();
    to_visit_.pop_front();
    Visit(node);
  }
}

void Graph::RevisitAll() {
  for (Node& node : nodes_) {
    if (!node.HasEnded()) to_visit_.push_back(&node);
  }
}

bool Graph::IsHalted(const Node& node) const {
  return options_.is_cancelled || (options_.fails_fast && has_failure_ && !node.outlasts_failure);
}

// It may be called for any node at any time.
void Graph::Visit(Node& node) {
  const PipelineTask& task = node.record;
  if (node.HasEnded() || !task.child().empty() || node.unfinished_upstream > 0) return;
  if (task.has_retry_time()) {
    retries_.insert(RetryOf(task));
    if (options_.is_cancelled) End(node, TaskStates::CANCELLED);
    return;
  }
  if (!task.has_start_time() && IsHalted(node)) return Drop(node);
  Status status = task.has_inputs() ? OkStatus() : Trigger(node);
  if (node.HasEnded()) return;
  if (status.ok() && IsLeaf(task)) {
    ready_.insert(task.id());
    return;
  }
  if (status.ok() && !task.has_start_time()) status = Open(node);
  if (status.ok() && task.kind() == PipelineTask::LOOP) status = AddIterations(node);
  // A loop that cannot go on still waits for the iterations that it has.
  if (node.unfinished_children > 0) return;
  status.ok() ? Close(node) : End(node, TaskStates::FAILED, status);
}

Status Graph::Trigger(Node& node) {
  const auto has_succeeded = [&](const std::string& key) {
    return HasSucceeded(node.parent->by_key.at(key)->record.state());
  };
  if (!node.task->runs_after_failure && !std::ranges::all_of(node.task->upstream, has_succeeded)) {
    End(node, TaskStates::NOT_TRIGGERED);
    return OkStatus();
  }
  ASSIGN_OR_RETURN(*Changed(node).mutable_inputs(), ResolveInputs(node, options_.facts));
  const std::optional<pipeline::Expression>& condition = node.task->condition;
  if (!condition) return OkStatus();
  ASSIGN_OR_RETURN(const bool holds, condition->Holds(InputsAsJson(node)));
  if (!holds) End(node, TaskStates::NOT_TRIGGERED);
  return OkStatus();
}

Status Graph::CheckRoom(const pipeline::Component& component, int64_t times) const {
  if (times > options_.max_tasks ||
      leaf_count_ + (times * LeavesOf(*pipeline_, component)) > options_.max_tasks)
    return TooMany(options_.max_tasks, "tasks");
  const int64_t max_nodes = kMaxNodesPerTask * options_.max_tasks;
  return std::ssize(nodes_) > max_nodes ? TooMany(max_nodes, "tasks, groups and iterations")
                                        : OkStatus();
}

Status Graph::Open(Node& node) {
  const bool is_loop = node.record.kind() == PipelineTask::LOOP;
  ASSIGN_OR_RETURN(const int64_t times, is_loop ? LoadItems(node) : 1);
  RETURN_IF_ERROR(CheckRoom(*node.component, times));
  *Changed(node).mutable_start_time() = resource::ToTimestamp(options_.now());
  SetState(node, TaskStates::RUNNING);
  if (is_loop) {
    node.record.set_item_count(static_cast<int>(times));
    return OkStatus();
  }
  const pipeline::Dag& dag = *node.component->AsDag();
  for (const std::string& key : dag.order)
    AddChild(node, key, KindOf(*pipeline_, dag.tasks.at(key)));
  return OkStatus();
}

// No more are made than could run, so that a long loop starts as quickly as a short one.
Status Graph::AddIterations(Node& loop) {
  const std::optional<pipeline::Iterator>& iterator = loop.task->iterator;
  const int64_t width = iterator && iterator->parallelism > 0
                            ? std::min(iterator->parallelism, options_.max_parallel)
                            : options_.max_parallel;
  while (std::ssize(loop.children) < loop.record.item_count() && loop.unfinished_children < width &&
         !IsHalted(loop)) {
    RETURN_IF_ERROR(CheckRoom(*loop.component, 1));
    PipelineTask& iteration =
        AddChild(loop, loop.record.key(), KindOf(*loop.component, PipelineTask::ITERATION)).record;
    *iteration.mutable_inputs() = InputsOfIteration(loop, iteration.index());
  }
  return OkStatus();
}

void Graph::Close(Node& node) {
  const auto was_cut_short = [](const Node* child) {
    return child->record.state() == TaskStates::CANCELLED || child->record.is_dropped();
  };
  const Status failure = FailureIn(node);
  const bool is_whole = std::ranges::none_of(node.children, was_cut_short) &&
                        std::ssize(node.children) >= node.record.item_count();
  if (!is_whole && (failure.ok() || options_.is_cancelled)) return End(node, TaskStates::CANCELLED);
  if (!failure.ok()) return End(node, TaskStates::FAILED, failure);
  StatusOr<PipelineValues> outputs = CollectOutputs(node);
  if (!outputs.ok()) return End(node, TaskStates::FAILED, outputs.status());
  *node.record.mutable_outputs() = *std::move(outputs);
  End(node, TaskStates::SUCCEEDED);
}

void Graph::Drop(Node& node) {
  node.record.set_is_dropped(true);
  End(node, node.parent == nullptr ? TaskStates::CANCELLED : TaskStates::NOT_TRIGGERED);
}

void Graph::End(Node& node, TaskState state, const Status& error) {
  SetState(node, state, error);
  PipelineTask& task = node.record;
  *task.mutable_end_time() = resource::ToTimestamp(options_.now());
  if (!error.ok()) *task.mutable_error() = rpc::ToProto(error);
  ready_.erase(task.id());
  working_.erase(task.id());
  retries_.erase(RetryOf(task));
  task.clear_retry_time();
  node.items = Json();
  for (Node* next : node.downstream) {
    if (--next->unfinished_upstream == 0) to_visit_.push_back(next);
  }
  if (node.parent != nullptr) {
    --node.parent->unfinished_children;
    to_visit_.push_back(node.parent);
  }
  if (state == TaskStates::FAILED && !std::exchange(has_failure_, true) && options_.fails_fast)
    RevisitAll();
}

Nanos Graph::NextRetryTime() const {
  const bool has_room = std::ssize(working_) < options_.max_parallel;
  return retries_.empty() || !has_room ? kNever : retries_.begin()->first;
}

const Node* Graph::NextReady() {
  while (std::ssize(working_) < options_.max_parallel) {
    if (NextRetryTime() <= options_.now()) return &At(retries_.begin()->second);
    if (ready_.empty()) break;
    Node& leaf = Mutable(*ready_.begin());
    if (artifact_count_ + ArtifactsOf(leaf) <= options_.max_artifacts) return &leaf;
    End(leaf, TaskStates::FAILED, TooMany(options_.max_artifacts, "artifacts"));
    Settle();
  }
  return nullptr;
}

void Graph::NoteStart(Node& leaf) {
  if (leaf.record.has_start_time()) return;
  *Changed(leaf).mutable_start_time() = resource::ToTimestamp(options_.now());
  artifact_count_ += ArtifactsOf(leaf);
}

void Graph::Begin(int64_t id, const std::string& child) {
  Node& leaf = Mutable(id);
  NoteStart(leaf);
  ready_.erase(id);
  retries_.erase(RetryOf(leaf.record));
  working_.insert(id);
  Changed(leaf).set_child(child);
  leaf.record.clear_retry_time();
}

void Graph::MarkRunning(int64_t id) {
  if (At(id).record.state() == TaskStates::PENDING) SetState(Mutable(id), TaskStates::RUNNING);
}

void Graph::Succeed(int64_t id, PipelineValues outputs, TaskState state) {
  Node& leaf = Mutable(id);
  NoteStart(leaf);
  artifact_count_ -= ArtifactsOf(leaf);
  *leaf.record.mutable_outputs() = std::move(outputs);
  artifact_count_ += ArtifactsOf(leaf);
  End(leaf, state);
  Settle();
}

void Graph::Fail(int64_t id, const Status& error) {
  Node& leaf = Mutable(id);
  PipelineTask& task = leaf.record;
  const pipeline::RetryPolicy policy = RetryPolicyOf(leaf);
  if (task.child().empty() || task.failed_children_size() >= policy.max_retries ||
      options_.is_cancelled) {
    End(leaf, TaskStates::FAILED, error);
  } else {
    *task.mutable_retry_time() =
        resource::ToTimestamp(options_.now() + BackOff(policy, task.failed_children_size()));
    task.add_failed_children(std::exchange(*task.mutable_child(), ""));
    if (!task.job().empty()) task.add_failed_jobs(std::exchange(*task.mutable_job(), ""));
    SetState(leaf, TaskStates::PENDING, error);
    working_.erase(id);
    retries_.insert(RetryOf(task));
  }
  Settle();
}

void Graph::MarkCancelled(int64_t id) {
  Node& leaf = Mutable(id);
  if (options_.is_cancelled) {
    End(leaf, TaskStates::CANCELLED);
  } else {
    // Whoever cancelled it does not want it tried again.
    End(leaf, TaskStates::FAILED,
        absl::CancelledError(Format("Its job {} was cancelled.", BaseName(leaf.record.child()))));
  }
  Settle();
}

void Graph::Cancel() {
  if (std::exchange(options_.is_cancelled, true)) return;
  RevisitAll();
  Settle();
}

}  // namespace shunter::pipelines
