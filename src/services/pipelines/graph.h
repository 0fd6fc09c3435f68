#pragma once

#include <deque>
#include <set>
#include <vector>

#include "api/pipeline/placeholders.h"
#include "base/clock.h"
#include "services/pipelines/node.h"

namespace shunter::pipelines {

// The record that a new run begins with.
PipelineTask RootTask(const std::string& job_name, int64_t id, PipelineValues inputs, Nanos now);

// Decides what a pipeline's run does next. It does no I/O: its user starts the leaves that it
// offers, tells it how they end, and stores the records that change. A graph that is made from
// those records goes on where this one was. The cost of a step does not depend on the run's size.
class Graph {
 public:
  struct Options {
    pipeline::Facts facts;
    // After a failure only exit handlers and the like begin.
    bool fails_fast = false;
    bool is_cancelled = false;
    int64_t max_tasks = pipeline::kMaxTasks;
    int64_t max_artifacts = pipeline::kMaxArtifacts;
    int64_t max_parallel = pipeline::kMaxParallelTasks;
    std::function<Nanos()> now = NowNanos;
  };

  // `stored` is all the run's records in the order of their ids. `pipeline` outlives the graph.
  static StatusOr<std::unique_ptr<Graph>> Load(const pipeline::Pipeline* pipeline, Options options,
                                               std::vector<PipelineTask> stored);

  const Node& Root() const { return nodes_.front(); }
  const Node& At(int64_t id) const { return nodes_.at(id - Root().record.id()); }
  // The ids of the leaves that have begun a try and not ended it.
  const std::set<int64_t>& Working() const { return working_; }
  // When a retry becomes ready; kNever if none waits, or there would be no room for it.
  Nanos NextRetryTime() const;

  // A leaf that is to begin now, or null. The same one is offered until it has begun or ended.
  const Node* NextReady();
  // For what the graph itself does not read, such as a task's cache key and execution.
  PipelineTask& Edit(int64_t id) { return Changed(Mutable(id)); }

  // These tell what has become of a leaf.
  void Begin(int64_t id, const std::string& child);
  void MarkRunning(int64_t id);
  // `state` is SKIPPED for a cache hit.
  void Succeed(int64_t id, PipelineValues outputs, TaskState state = TaskStates::SUCCEEDED);
  // It is tried again if its job failed and its policy allows.
  void Fail(int64_t id, const Status& error);
  // For one whose job was cancelled, with the run or by itself.
  void MarkCancelled(int64_t id);

  // Nothing more begins. The run ends when those that are working have.
  void Cancel();

  // The records that have changed since the last call.
  std::vector<const PipelineTask*> TakeChanged();
  bool HasChanges() const { return !changed_.empty(); }

 private:
  Graph(const pipeline::Pipeline* pipeline, Options options)
      : pipeline_(pipeline), options_(std::move(options)) {}

  Node& Mutable(int64_t id) { return nodes_.at(id - Root().record.id()); }
  PipelineTask& Changed(Node& node);
  void SetState(Node& node, TaskState state, const Status& error = OkStatus());

  // Puts a record, new or stored, in its place in the tree.
  StatusOr<Node*> Link(PipelineTask record);
  Node& AddChild(Node& parent, const std::string& key, PipelineTask::Kind kind);

  // Takes every step that needs no leaf to end.
  void Settle();
  void RevisitAll();
  void Visit(Node& node);
  bool IsHalted(const Node& node) const;
  void NoteStart(Node& leaf);
  Status CheckRoom(const pipeline::Component& component, int64_t times) const;
  // The task fails with the error of any of these three.
  Status Trigger(Node& node);
  Status Open(Node& node);
  Status AddIterations(Node& loop);
  void Close(Node& node);
  void Drop(Node& node);
  void End(Node& node, TaskState state, const Status& error = OkStatus());

  const pipeline::Pipeline* pipeline_;
  Options options_;
  // In the order of their ids.
  std::deque<Node> nodes_;
  std::deque<Node*> to_visit_;
  std::vector<Node*> changed_;
  // The leaves that could begin, by id, and those that wait to be tried again, by time and id.
  std::set<int64_t> ready_;
  std::set<std::pair<Nanos, int64_t>> retries_;
  std::set<int64_t> working_;
  int64_t leaf_count_ = 0;
  int64_t artifact_count_ = 0;
  bool has_failure_ = false;
};

}  // namespace shunter::pipelines
