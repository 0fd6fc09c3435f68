#include "cli/pipeline/run_following.h"

#include <set>

#include "api/pipeline/inputs.h"
#include "base/file.h"
#include "cli/command_line.h"
#include "cli/pipeline/run_tree.h"
#include "cli/terminal.h"
#include "cli/views/following.h"
#include "cli/views/job_view.h"

namespace shunter::cli {
namespace {

constexpr int64_t kLastLinesOfTask = 20;

class RunView {
 public:
  RunView(const client::PipelineRun* run, bool quiet)
      : run_(run), draws_(!quiet && Panel::IsPossible()), prints_(!quiet && !draws_) {}

  void Take(const std::vector<int64_t>& changed) {
    for (const int64_t id : changed) {
      for (const std::string& notice : run_->tasks.at(id).notices) {
        if (!told_.insert(notice).second) continue;
        Hide();
        Notice(Printable(notice));
      }
    }
    if (!prints_) return Tick();
    Strings lines;
    for (const int64_t id : changed) {
      const client::RunTask& task = run_->tasks.at(id);
      if (task.state == "PENDING" || (!task.IsLeaf() && task.state != "NOT_TRIGGERED")) continue;
      lines.push_back(
          Printable(Format("{}: {}", task.unique_name, StatusOfTask(task, NowNanos()))));
    }
    if (!lines.empty()) Notice(Join(lines, "\n"));
  }

  void Tick() {
    if (!draws_ || NowNanos() < next_drawing_) return;
    next_drawing_ = NowNanos() + 200 * kMillisecond;
    Strings lines = Tree();
    lines.push_back(Format("{}: {}", BaseName(run_->summary.common.name()), CountTasks(*run_)));
    panel_.Draw(lines);
  }

  void Hide() { panel_.Erase(); }

  // Leaves the tree as it ended.
  void Finish() {
    Hide();
    if (draws_ && !run_->tasks.empty()) Notice(Join(Tree(), "\n"));
  }

 private:
  Strings Tree() const {
    return TreeLines(*run_, NowNanos(), std::max<size_t>(Panel::Height(), 4) - 3);
  }

  const client::PipelineRun* run_;
  bool draws_;
  bool prints_;
  std::set<std::string> told_;
  Panel panel_;
  Nanos next_drawing_ = 0;
};

// Empty if they cannot be read.
Strings LastLinesOf(client::JobClient& jobs, const client::RunTask& task) {
  Strings last;
  if (task.jobs.empty()) return last;
  StatusOr<spec::AnyJob> job = jobs.Find(task.jobs.back());
  if (!job.ok()) return last;
  client::JobClient::Progress progress{.job = *std::move(job)};
  const auto take = [&](const std::vector<client::LogLine>& lines) {
    for (const client::LogLine& line : lines) {
      if (line.task != "service" && !Trim(line.text).empty()) last.emplace_back(line.text);
    }
    return OkStatus();
  };
  jobs.Watch(progress, {.on_lines = take, .tail = kLastLinesOfTask, .follow = false}).IgnoreError();
  return last;
}

std::string Abridged(const Json& value) {
  constexpr size_t kLongest = 200;
  const std::string text = pipeline::ValueText(value);
  const std::string start(FirstCodePoints(text, kLongest));
  return start == text ? text : start + "...";
}

}  // namespace

StatusOr<int> FollowRun(Context& context, const spec::AnyJob& summary, bool quiet) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  client::PipelineClient runs(jobs);
  client::PipelineRun run{.summary = summary};
  RunView view(&run, quiet);
  bool is_cancelled = false;
  const auto tell = [&](std::string_view notice) {
    view.Hide();
    Notice(notice);
  };
  const auto gives_up = [&] {
    view.Tick();
    return WasInterrupted() && !is_cancelled;
  };
  const auto show = [&](const std::vector<int64_t>& changed) {
    view.Take(changed);
    return OkStatus();
  };
  Status watched = runs.Watch(run, {.give_up = gives_up, .on_notice = tell}, show);
  if (absl::IsCancelled(watched)) {
    is_cancelled = true;
    RETURN_IF_ERROR(context.Connect().status());
    // It may have ended meanwhile.
    if (Status asked = jobs.Cancel(summary.common.name()); !absl::IsFailedPrecondition(asked))
      RETURN_IF_ERROR(asked);
    tell("Cancelling the run. Press Ctrl-C again to leave without waiting for it.");
    watched = runs.Watch(run, {.give_up = gives_up, .on_notice = tell}, show);
  }
  view.Finish();
  RETURN_IF_ERROR(watched);
  std::vector<Strings> results;
  DescribeResults(run, results);
  RETURN_IF_ERROR(context.Flags().json ? PrintRunJson(jobs, summary) : PrintTable(results));
  return ReportRunEnd(context, jobs, run);
}

int ReportRunEnd(const Context& context, client::JobClient& jobs, const client::PipelineRun& run) {
  const vertex::CustomJob& job = run.summary.common;
  const std::string id = BaseName(job.name());
  if (job.state() == vertex::JOB_STATE_SUCCEEDED) {
    Notice(Format("Run {} succeeded in {}: {}.", id, RunningTimeOf(job), CountTasks(run)));
    return kExitSuccess;
  }
  if (job.state() == vertex::JOB_STATE_CANCELLED) {
    Notice(Format("Run {} was cancelled.", id));
    return kExitFailure;
  }
  const client::RunTask* first = FirstFailure(run);
  if (first == nullptr) {
    Failure(Format("Run {} failed. {}", id, job.error().message()));
    return kExitFailure;
  }
  Failure(Format("Run {} failed: {}. The first task to fail was {}. {}", id, CountTasks(run),
                 Printable(first->unique_name), first->error));
  // A job's error often has them already.
  if (const Strings last = LastLinesOf(jobs, *first);
      !last.empty() && !Contains(first->error, Trim(last.back()))) {
    Notice("Its last lines:\n  " + Join(last, "\n  "));
  }
  const std::string target = context.IsLocal() ? "" : " --target " + context.Flags().target;
  if (!first->jobs.empty()) {
    Notice(Printable(Format("Its log: shunter jobs logs {} --task {}{}", id,
                            ShellQuoted(first->unique_name), target)));
  }
  Notice(Format("To go on from there: shunter jobs retry {} --resume --follow{}", id, target));
  return kExitFailure;
}

Status PrintRunJson(const client::JobClient& jobs, const spec::AnyJob& summary) {
  ASSIGN_OR_RETURN(const Json whole, client::PipelineClient(jobs).Get(summary.common.name()));
  return Print(DumpJson(whole, 2));
}

void DescribeParameters(const Json& pipeline_job, std::vector<Strings>& rows) {
  const Json& config = JsonField(pipeline_job, "runtimeConfig");
  for (const auto& [name, value] : JsonField(config, "parameterValues").items())
    rows.push_back({"parameter", Format("{}={}", name, Abridged(value))});
  for (const auto& [name, value] : JsonField(config, "parameters").items())
    rows.push_back({"parameter", Format("{}={}", name, Abridged(pipeline::UntypedValue(value)))});
}

void DescribeResults(const client::PipelineRun& run, std::vector<Strings>& rows) {
  if (run.roots.size() != 1) return;
  const client::RunTask& root = run.tasks.at(run.roots.front());
  for (const auto& [name, value] : root.parameters.items())
    rows.push_back({"result", Format("{}={}", name, pipeline::ValueText(value))});
  for (const auto& [name, uris] : root.artifacts) {
    for (const std::string& uri : uris) rows.push_back({"result", Format("{}={}", name, uri)});
  }
}

}  // namespace shunter::cli
