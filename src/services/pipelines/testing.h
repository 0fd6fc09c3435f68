#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "services/pipelines/graph.h"

// Small pipelines, and a graph with a store and a clock of its own.
namespace shunter::pipelines::testing {

using pipeline::Source;

inline Source Constant(Json value) { return {.constant = std::move(value)}; }
inline Source FromParent(const std::string& name) {
  return {.kind = Source::Kind::kParentInput, .name = name};
}
inline Source OutputOf(const std::string& task, const std::string& name = "Output") {
  return {.kind = Source::Kind::kTaskOutput, .task = task, .name = name};
}

// It takes `x`, which is 0 unless given, and gives `Output`.
inline pipeline::Component Leaf() {
  pipeline::Component leaf{.body = pipeline::Container()};
  leaf.inputs.parameters["x"] = {.default_value = 0, .optional = true};
  leaf.outputs.parameters["Output"] = {};
  return leaf;
}

// The same. The tasks are in order, and its output is that of the last.
inline pipeline::Component Group(const std::vector<std::pair<std::string, pipeline::Task>>& tasks) {
  pipeline::Dag dag;
  for (auto [key, task] : tasks) {
    task.display_name = key;
    dag.tasks[key] = std::move(task);
    dag.order.push_back(key);
  }
  dag.output_parameters["Output"] = {OutputOf(dag.order.back())};
  pipeline::Component group = Leaf();
  group.body = std::move(dag);
  return group;
}

inline pipeline::Iterator Over(Json items, int64_t parallelism = 0) {
  return {.items = std::move(items), .item_input = "x", .parallelism = parallelism};
}

inline PipelineValues Giving(const Json& output) {
  PipelineValues values;
  (*values.mutable_parameters())["Output"] = pipeline::ToValue(output);
  return values;
}

// Null if there is none.
inline Json ValueIn(const PipelineValues& values, const std::string& name) {
  return values.parameters().contains(name) ? pipeline::ToJson(values.parameters().at(name))
                                            : Json();
}

class StoredGraph {
 public:
  explicit StoredGraph(pipeline::Pipeline pipeline, Graph::Options options = {})
      : pipeline_(std::move(pipeline)), options_(std::move(options)) {
    options_.now = [this] { return now_; };
    stored_[1] = RootTask("run", 1, {}, now_);
    Reload();
  }

  Graph* operator->() { return graph_.get(); }
  void Pass(Nanos length) { now_ += length; }
  Nanos Now() const { return now_; }

  // Returns the number of records written.
  size_t Commit() {
    const auto changed = graph_->TakeChanged();
    for (const PipelineTask* task : changed) stored_[task->id()] = *task;
    return changed.size();
  }

  // As after a crash: what was not committed is lost.
  void Reload() {
    std::vector<PipelineTask> records;
    records.reserve(stored_.size());
    for (const auto& [id, task] : stored_) records.push_back(task);
    graph_ = Graph::Load(&pipeline_, options_, std::move(records)).value();
  }

  void Cancel() {
    options_.is_cancelled = true;
    graph_->Cancel();
    Commit();
  }

  // By their unique names, as they would be stored now.
  std::map<std::string, PipelineTask> Tasks() {
    Commit();
    std::map<std::string, PipelineTask> tasks;
    for (const auto& [id, task] : stored_) tasks[task.unique_name()] = task;
    return tasks;
  }

  // Begins all that are ready, and returns their unique names.
  Strings BeginAll() {
    Strings names;
    while (const Node* leaf = graph_->NextReady()) {
      names.push_back(leaf->record.unique_name());
      graph_->Begin(leaf->record.id(), "job");
    }
    return names;
  }

  void Succeed(const std::string& name, const Json& output = 1) {
    graph_->Succeed(Tasks().at(name).id(), Giving(output));
  }
  void Fail(const std::string& name) { graph_->Fail(Tasks().at(name).id(), Internal("It broke.")); }
  std::string StateOf(const std::string& name) {
    return TaskStates::State_Name(Tasks().at(name).state());
  }

 private:
  pipeline::Pipeline pipeline_;
  Graph::Options options_;
  Nanos now_ = kDay;
  std::map<int64_t, PipelineTask> stored_;
  std::unique_ptr<Graph> graph_;
};

}  // namespace shunter::pipelines::testing
