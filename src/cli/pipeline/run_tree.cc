#include "cli/pipeline/run_tree.h"

#include <algorithm>

#include "cli/terminal.h"

namespace shunter::cli {
namespace {

using client::PipelineRun;
using client::RunTask;

// How many iterations a loop may have and still show them all, and how many it shows otherwise.
constexpr size_t kMaxIterationsShown = 5;

std::string WordForState(const std::string& state) {
  if (state == "SKIPPED") return "cached";
  return state.empty() ? "pending" : ReplaceAll(ToLower(state), "_", " ");
}

bool NeedsAttention(const RunTask& task) {
  return task.state == "FAILED" || (!task.HasEnded() && task.start != 0);
}

using StateCounts = std::map<std::string, int64_t>;

std::string DescribeCounts(const StateCounts& counts) {
  Strings parts;
  for (const auto& [word, count] : counts) parts.push_back(Format("{} {}", count, word));
  return Join(parts, ", ");
}

class TreeWriter {
 public:
  // With `folds`, only what needs attention is shown.
  TreeWriter(const PipelineRun& run, Nanos now, bool folds) : run_(run), now_(now), folds_(folds) {}

  Strings Lines() {
    // The one root stands for the run, which has a line of its own.
    const bool has_root = run_.roots.size() == 1 && !run_.tasks.at(run_.roots[0]).IsLeaf();
    AddTasks(has_root ? run_.tasks.at(run_.roots[0]).children : run_.roots, "", 0);
    return Columns(rows_);
  }

 private:
  // `item_count` is that of their loop, if they are its iterations.
  void AddTasks(const std::vector<int64_t>& ids, const std::string& indent, int64_t item_count) {
    const bool is_long_loop = std::cmp_greater(item_count, kMaxIterationsShown);
    StateCounts folded;
    if (item_count > std::ssize(ids)) folded["to come"] = item_count - std::ssize(ids);
    size_t shown = 0;
    for (const int64_t id : ids) {
      const RunTask& task = run_.tasks.at(id);
      const bool has_room = !is_long_loop || shown < kMaxIterationsShown;
      if (((is_long_loop || folds_) && !NeedsAttention(task)) || !has_room) {
        ++folded[WordForState(task.state)];
        continue;
      }
      ++shown;
      AddTask(task, indent);
    }
    if (!folded.empty()) rows_.push_back({indent + "...", DescribeCounts(folded)});
  }

  void AddTask(const RunTask& task, const std::string& indent) {
    const bool is_iteration = task.kind == RunTask::Kind::kIteration;
    const std::string label = is_iteration ? Format("[{}]", task.index) : task.name;
    // An iteration of one task takes one line.
    if (is_iteration && task.children.size() == 1 && run_.tasks.at(task.children[0]).IsLeaf()) {
      const RunTask& only = run_.tasks.at(task.children[0]);
      rows_.push_back({Format("{}{} {}", indent, label, only.name), StatusOfTask(only, now_)});
      return;
    }
    rows_.push_back({indent + label, StatusOfTask(task, now_)});
    AddTasks(task.children, indent + "  ", task.kind == RunTask::Kind::kLoop ? task.item_count : 0);
  }

  const PipelineRun& run_;
  Nanos now_;
  bool folds_;
  std::vector<Strings> rows_;
};

}  // namespace

std::string StatusOfTask(const RunTask& task, Nanos now) {
  std::string status = WordForState(task.state);
  if (task.start != 0 && task.state != "SKIPPED" && task.state != "NOT_TRIGGERED") {
    std::string_view word = task.state == "SUCCEEDED" ? "in" : "after";
    if (!task.HasEnded()) word = "for";
    const Nanos length = std::max<Nanos>((task.end != 0 ? task.end : now) - task.start, 0);
    if (task.HasEnded() || length >= kSecond)
      status += Format(" {} {}", word, FormatDuration(length));
  }
  if (task.jobs.size() > 1) status += Format(", on try {}", task.jobs.size());
  return status;
}

std::string CountTasks(const PipelineRun& run) {
  StateCounts counts;
  for (const auto& [id, task] : run.tasks) {
    if (task.IsLeaf()) ++counts[WordForState(task.state)];
  }
  return counts.empty() ? "no tasks" : DescribeCounts(counts);
}

Strings TreeLines(const PipelineRun& run, Nanos now, size_t max_lines) {
  Strings lines = TreeWriter(run, now, /*folds=*/false).Lines();
  if (lines.size() > max_lines) lines = TreeWriter(run, now, /*folds=*/true).Lines();
  if (const size_t count = lines.size(); count > max_lines && max_lines > 0) {
    lines.resize(max_lines);
    lines.back() = Format("and {} more lines", count - max_lines + 1);
  }
  return lines;
}

const RunTask* FirstFailure(const PipelineRun& run) {
  const auto has_failed = [&](int64_t id) { return run.tasks.at(id).state == "FAILED"; };
  const RunTask* first = nullptr;
  for (const auto& [id, task] : run.tasks) {
    if (!has_failed(id) || std::ranges::any_of(task.children, has_failed)) continue;
    if (first == nullptr || task.end < first->end) first = &task;
  }
  return first;
}

}  // namespace shunter::cli
