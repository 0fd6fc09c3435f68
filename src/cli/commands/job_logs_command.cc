#include <malloc.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/pipeline/run_commands.h"
#include "cli/terminal.h"
#include "cli/views/job_view.h"

namespace shunter::cli {
namespace {

struct LogsFlags {
  std::string job;
  std::optional<int64_t> tail;
  std::optional<int64_t> trial;
  std::string replica;
  std::string task;
  bool follow = false;
  bool timestamps = false;
};

Status ShowLines(const std::vector<client::LogLine>& lines, const LogsFlags& flags, bool json,
                 bool by_trial, const std::string& pipeline_task) {
  std::string text;
  const char* task = nullptr;
  std::string_view prefix;
  for (const client::LogLine& line : lines) {
    if (!flags.replica.empty() && line.task != flags.replica) continue;
    if (flags.trial && by_trial && line.trial != std::to_string(*flags.trial)) continue;
    if (json) {
      Json entry = {{"time", FormatTimestamp(line.time)},
                    {"task", line.task},
                    {"stream", line.stream},
                    {"text", line.text}};
      if (!line.trial.empty()) entry["trial"] = line.trial;
      if (!pipeline_task.empty()) entry["pipelineTask"] = pipeline_task;
      text += DumpJson(entry);
    } else {
      if (flags.timestamps) text += FormatTimestamp(line.time) + " ";
      if (!pipeline_task.empty()) text += Format("[{}] ", pipeline_task);
      // Lines in a row from one source share their task's very bytes.
      if (std::exchange(task, line.task.data()) != line.task.data())
        prefix = PrefixOf(line, STDOUT_FILENO);
      text.append(prefix).append(line.text);
    }
    text += '\n';
  }
  return WriteAll(STDOUT_FILENO, text);
}

Status CheckReplicaName(const vertex::CustomJob& job, const std::string& replica) {
  std::string_view rest = replica;
  if (replica.empty() || replica == "service") return OkStatus();
  const bool prefixed = ConsumePrefix(rest, "workerpool");
  const int64_t pool = ParseInt(Cut(rest, "-").first).value_or(-1);
  const int64_t index = ParseInt(Cut(rest, "-").second).value_or(-1);
  const auto& pools = job.job_spec().worker_pool_specs();
  if (prefixed && pool >= 0 && pool < pools.size() && index >= 0 &&
      index < pools[static_cast<int>(pool)].replica_count())
    return OkStatus();
  return InvalidArgument("The job has no replica {}. Replicas are named like workerpool0-0.",
                         Quoted(replica));
}

StatusOr<spec::AnyJob> FindTrialJob(client::JobClient& jobs, const spec::AnyJob& job, int64_t id) {
  ASSIGN_OR_RETURN(const spec::AnyJob whole, jobs.Whole(job));
  if (!whole.tuning || id > whole.tuning->trials_size())
    return InvalidArgument("The job has no trial {}. `shunter trials` lists them.", id);
  return jobs.Find(whole.tuning->trials(static_cast<int>(id - 1)).custom_job());
}

// `pipeline_task` is the task that the job is of, if that is to be shown.
Status ShowLog(const Context& context, client::JobClient& jobs, const spec::AnyJob& job,
               const LogsFlags& flags, const std::string& pipeline_task = "") {
  client::JobClient::Progress progress{.job = job};
  // Vertex keeps the lines of all trials under the tuning job.
  if (flags.trial && !context.IsVertex()) {
    ASSIGN_OR_RETURN(progress.job, FindTrialJob(jobs, job, *flags.trial));
  }
  RETURN_IF_ERROR(CheckReplicaName(progress.job.common, flags.replica));
  const auto show = [&](const std::vector<client::LogLine>& lines) {
    return ShowLines(lines, flags, context.Flags().json, context.IsVertex(), pipeline_task);
  };
  return jobs.Watch(
      progress,
      {.on_lines = show, .tail = flags.tail, .follow = flags.follow, .on_notice = Notice});
}

StatusOr<int> Logs(Context& context, const LogsFlags& flags) {
  // Giving each batch's memory back to the kernel would take as long as all the rest.
  for (const int limit : {M_TRIM_THRESHOLD, M_MMAP_THRESHOLD}) mallopt(limit, 32 << 20);
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const spec::AnyJob job, client::FindJobOrRun(jobs, flags.job));
  if (!client::IsPipelineRun(job)) {
    if (!flags.task.empty()) return InvalidArgument("--task is for a pipeline run.");
    RETURN_IF_ERROR(ShowLog(context, jobs, job, flags));
    return kExitSuccess;
  }
  const auto show = [&](const client::RunTask& task, const spec::AnyJob& of_task) {
    const bool is_named = task.unique_name == flags.task;
    return ShowLog(context, jobs, of_task, flags, is_named ? "" : Printable(task.unique_name));
  };
  RETURN_IF_ERROR(ForEachJobOfRun(jobs, job, flags.task, flags.follow, show));
  return kExitSuccess;
}

}  // namespace

void AddJobLogsCommand(const Command& jobs) {
  auto flags = std::make_shared<LogsFlags>();
  const Command logs = jobs.Subcommand("logs", "Print a job's log");
  logs.Add("JOB", flags->job, kJobHelp);
  logs.Add("-f,--follow", flags->follow, "Go on until the job ends");
  logs.Add("--tail", flags->tail, 0, "Begin so many lines before the end of the whole log");
  logs.Add("--replica", flags->replica, "Only this replica's lines, as in workerpool1-0", "NAME");
  logs.Add("--trial", flags->trial, 1, "Only this trial of a tuning or NAS job");
  logs.Add("--task", flags->task, "Only this task of a pipeline run", "NAME");
  logs.Add("--timestamps", flags->timestamps, "Begin each line with its time");
  logs.Runs([flags](Context& context) { return Logs(context, *flags); });
}

}  // namespace shunter::cli
