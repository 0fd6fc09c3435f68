#include <algorithm>

#include "api/pipeline/checks.h"

namespace shunter::pipeline {
namespace {

// `waiting` has, for each task, how many of its upstream tasks could not be put in order.
void ReportCycle(const Dag& dag, const ByName<size_t>& waiting, const spec::Site& site) {
  constexpr size_t kMaxShown = 8;
  const auto is_stuck = [&](const std::string& name) {
    return waiting.contains(name) && waiting.at(name) > 0;
  };
  // Each stuck task waits for another, so a walk upstream comes back to one that it has seen.
  const Strings names = NamesOf(waiting);
  std::string name = *std::ranges::find_if(names, is_stuck);
  Strings walk;
  ByName<size_t> seen;
  while (seen.emplace(name, walk.size()).second) {
    walk.push_back(name);
    name = *std::ranges::find_if(dag.tasks.at(name).upstream, is_stuck);
  }
  Strings cycle(walk.begin() + seen.at(name), walk.end());
  if (cycle.size() > kMaxShown) {
    cycle.resize(kMaxShown);
    cycle.emplace_back("...");
  }
  site.Field("tasks").Field(name).Error(
      "waits for itself: {} -> {}. Remove one of these dependencies.", Join(cycle, " -> "), name);
}

// The least that a component comes to in a run. Counts stop growing just past their limits.
struct Size {
  int64_t tasks = 0;
  int64_t artifacts = 0;
  int nesting = 0;
};

class SizeCheck {
 public:
  SizeCheck(const Pipeline& pipeline, const spec::Site& top) : pipeline_(pipeline), top_(top) {}

  Size Measure(const std::string& name, const Component& component) {
    if (const auto known = sizes_.find(name); known != sizes_.end()) return known->second;
    const Dag* dag = component.AsDag();
    if (dag == nullptr) return sizes_[name] = MeasureExecutor(name, component);
    // What lies deeper is not read, which bounds this recursion.
    if (std::ssize(open_) > kMaxNesting) return {.nesting = 1};
    open_.push_back(name);
    Size size;
    for (const auto& [task_name, task] : dag->tasks) AddTask(task_name, task, size);
    open_.pop_back();
    ++size.nesting;
    return sizes_[name] = size;
  }

 private:
  Size MeasureExecutor(const std::string& name, const Component& component) const {
    for (const Definitions* side : {&component.inputs, &component.outputs}) {
      if (std::ssize(side->artifacts) <= kMaxArtifactsOfTask) continue;
      ComponentSite(top_, name)
          .Error(
              "has {} {} artifacts, but a task may have at most {}. Put several files in one "
              "artifact.",
              side->artifacts.size(), side == &component.inputs ? "input" : "output",
              kMaxArtifactsOfTask);
    }
    return {.tasks = 1, .artifacts = std::ssize(component.outputs.artifacts)};
  }

  void AddTask(const std::string& name, const Task& task, Size& size) {
    const auto component = pipeline_.components.find(task.component);
    if (component == pipeline_.components.end()) return;
    if (std::ranges::count(open_, task.component) > 0) {
      return ComponentSite(top_, open_.back())
          .Field("dag.tasks")
          .Field(name)
          .Error("runs {}, which it is a part of. Vertex AI has no recursion: use a loop.",
                 Quoted(task.component));
    }
    const Size inner = Measure(component->first, component->second);
    size.nesting = std::max(size.nesting, inner.nesting);
    // Only the run shows whether a branch is taken, and how long an input's list is.
    int64_t times = task.iterator ? std::ssize(task.iterator->items) : 1;
    if (task.condition) times = 0;
    size.tasks = std::min(size.tasks + times * inner.tasks, kMaxTasks + 1);
    size.artifacts = std::min(size.artifacts + times * inner.artifacts, kMaxArtifacts + 1);
  }

  const Pipeline& pipeline_;
  const spec::Site& top_;
  ByName<Size> sizes_;
  // The DAGs that are being measured, outermost first.
  Strings open_;
};

}  // namespace

void OrderTasks(Dag& dag, const spec::Site& site) {
  ByName<size_t> waiting;
  ByName<Strings> downstream;
  for (const auto& [name, task] : dag.tasks) {
    size_t& count = waiting[name];
    for (const std::string& upstream : task.upstream) {
      if (!dag.tasks.contains(upstream)) continue;
      downstream[upstream].push_back(name);
      ++count;
    }
    if (count == 0) dag.order.push_back(name);
  }
  for (size_t next = 0; next < dag.order.size(); ++next) {
    for (const std::string& name : downstream[dag.order[next]]) {
      if (--waiting[name] == 0) dag.order.push_back(name);
    }
  }
  if (dag.order.size() < dag.tasks.size()) ReportCycle(dag, waiting, site);
}

void CheckSize(const Pipeline& pipeline, const spec::Site& top) {
  const Size size = SizeCheck(pipeline, top).Measure("", pipeline.root);
  const spec::Site root = ComponentSite(top, "");
  if (size.nesting > kMaxNesting)
    root.Error("has pipelines, loops and branches more than {} deep in one another.", kMaxNesting);
  if (size.tasks > kMaxTasks) {
    root.Error(
        "comes to more than {} tasks, which is the limit for a run. Give each task more "
        "items, or split the pipeline.",
        kMaxTasks);
  }
  if (size.artifacts > kMaxArtifacts) {
    root.Error(
        "makes more than {} artifacts, which is the limit for a run. Put several files in "
        "one artifact.",
        kMaxArtifacts);
  }
}

}  // namespace shunter::pipeline
