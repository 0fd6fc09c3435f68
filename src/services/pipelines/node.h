#pragma once

#include <vector>

#include "api/pipeline/pipeline.h"
#include "api/spec/job_shape.h"
#include "proto/pipeline_records.pb.h"

namespace shunter::pipelines {

using TaskState = vertex::PipelineTaskDetail::State;
using TaskStates = vertex::PipelineTaskDetail;

// A cache hit has succeeded too.
inline bool HasSucceeded(TaskState state) {
  return state == TaskStates::SUCCEEDED || state == TaskStates::SKIPPED;
}

inline bool HasEnded(TaskState state) {
  return HasSucceeded(state) || state == TaskStates::FAILED || state == TaskStates::CANCELLED ||
         state == TaskStates::NOT_TRIGGERED;
}

// Whether it does work of its own, and has no children.
inline bool IsLeaf(const PipelineTask& task) {
  return task.kind() == PipelineTask::CONTAINER || task.kind() == PipelineTask::IMPORTER;
}

// A task in a live run's tree. All but its record is made again when the run is loaded.
struct Node {
  bool HasEnded() const { return pipelines::HasEnded(record.state()); }
  bool IsIteration() const {
    return parent != nullptr && parent->record.kind() == PipelineTask::LOOP;
  }

  PipelineTask record;
  // Null for the root. An iteration has its loop's.
  const pipeline::Task* task = nullptr;
  const pipeline::Component* component = nullptr;

  Node* parent = nullptr;
  // In the order in which they were made. A loop's children are not in `by_key`.
  std::vector<Node*> children;
  pipeline::ByName<Node*> by_key;
  std::vector<Node*> downstream;
  int64_t unfinished_upstream = 0;
  int64_t unfinished_children = 0;

  // It is an exit handler or ignores upstream failures, or it lies in such a task.
  bool outlasts_failure = false;
  // What a live loop over parameters goes through.
  Json items;
  bool is_changed = false;
};

}  // namespace shunter::pipelines
