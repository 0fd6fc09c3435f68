#pragma once

#include <memory>
#include <set>

#include "base/controller.h"
#include "services/pipelines/cache.h"
#include "services/pipelines/child_watch.h"
#include "services/pipelines/graph.h"
#include "services/pipelines/parts.h"
#include "services/pipelines/run_events.h"

namespace shunter::pipelines {

// Takes one pipeline job to its end: it starts what the graph offers, and tells the graph what
// becomes of it. A task's child is stored in one commit with every record that has changed, so no
// task runs twice and none is lost. After an error it must be loaded again.
class LiveRun final : public Controller::Resource {
 public:
  struct Links {
    const Parts* parts;
    const RunEvents* events;
    Controller::Waker wake;
    std::function<bool()> has_turn;
    // Called once the end is on disk.
    std::function<void()> on_end;
  };

  // DATA_LOSS if it can never be loaded. `job` is bare, and has not ended.
  static StatusOr<std::unique_ptr<LiveRun>> Load(const store::Snapshot& snapshot, Links links,
                                                 vertex::PipelineJob job,
                                                 const std::string& project_id);

  StatusOr<std::optional<Nanos>> Reconcile() override;
  // Returns once the request is stored. `member` is who asked for it.
  Status Cancel(const std::string& member);

 private:
  LiveRun(Links links, vertex::PipelineJob job);

  void SetJobState(vertex::PipelineState state);

  Status LookAt(int64_t id);
  Status TakeOutputs(const Node& leaf);
  Status CancelChildren();

  // Says whether more tasks are ready.
  StatusOr<bool> StartReadyTasks();
  Status Import(const Node& leaf);
  // Says whether the cache has ended the task.
  StatusOr<bool> TakeFromCache(const Node& leaf, bool is_enabled);
  Status Launch(const Node& leaf);
  Status Complete(const Node& leaf, PipelineValues outputs, bool is_cached);
  tasks::Task TaskOf(const Node& leaf) const;

  // Stores all that has changed, with the jobs that wait to start.
  Status Commit();
  Status Write(store::Transaction& transaction, std::span<const PipelineTask* const> changed) const;
  void Committed();

  const Links links_;
  const Parts& parts_;
  vertex::PipelineJob job_;
  pipeline::Pipeline pipeline_;
  tasks::Run run_;
  std::unique_ptr<Graph> graph_;
  Cache cache_;

  // What the next commit stores, beside the graph's and the cache's changes.
  bool job_has_changed_ = false;
  std::vector<jobs::JobRecord> unstored_jobs_;
  std::vector<int64_t> unstored_tasks_;
  // When changes that nothing waits for are committed.
  Nanos commit_time_ = kNever;

  std::set<int64_t> cancelled_;
  ChildWatch children_;
};

}  // namespace shunter::pipelines
