#include "api/resource/fields.h"
#include "api/spec/check_reducers.h"
#include "api/spec/owners.h"
#include "api/spec/rerun.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/pipeline/run_commands.h"
#include "cli/pipeline/run_following.h"
#include "cli/terminal.h"
#include "cli/views/job_files.h"
#include "cli/views/job_versions.h"
#include "cli/views/job_view.h"
#include "cli/views/queue_view.h"
#include "cli/views/trial_table.h"
#include "client/google_connection.h"
#include "client/launcher/moving.h"

namespace shunter::cli {
namespace {

constexpr int64_t kDefaultListLimit = 50;

struct JobsFlags {
  std::string job;
  Strings jobs;
  std::string filter;
  std::optional<int64_t> limit;
  std::optional<int64_t> timeout;
  bool all = false;
  bool with_trials = false;
  bool no_wait = false;
  bool exported = false;
  bool packages = false;
  Strings folder;
};

// Somebody who has a service to themselves is not told of owners.
bool IsOfATeam(const client::JobClient& jobs, const spec::AnyJob& job) {
  return !jobs.Api().Member().empty() || !spec::OwnerOf(job.common).empty();
}

// The column is there only if some job holds a GPU or waits. The first row has the titles.
void AddQueueColumn(client::JobClient& jobs, const std::vector<spec::AnyJob>& found,
                    std::vector<Strings>& rows) {
  Strings live;
  for (const spec::AnyJob& job : found) {
    if (!spec::HasEnded(job.common.state()) && !client::IsPipelineRun(job))
      live.push_back(BaseName(job.common.name()));
  }
  StringMap notes = QueueNotesOf(jobs.Api(), live);
  if (notes.empty()) return;
  notes[rows.front().front()] = "QUEUE";
  for (Strings& row : rows) {
    if (const auto note = notes.find(row.front()); note != notes.end()) row.push_back(note->second);
  }
}

StatusOr<int> ListJobs(Context& context, client::JobClient& jobs, const JobsFlags& flags) {
  if (flags.all && context.IsVertex())
    return InvalidArgument("Vertex lists one region at a time. Give --region in place of --all.");
  // A program that reads JSON expects all of them.
  const size_t limit = flags.limit.value_or(context.Flags().json ? INT32_MAX : kDefaultListLimit);
  client::JobClient place = flags.all ? jobs.Everywhere() : jobs;
  ASSIGN_OR_RETURN(std::vector<spec::AnyJob> found,
                   client::ListJobsAndRuns(place, flags.filter, limit + 1, flags.with_trials));
  const bool more = found.size() > limit;
  if (more) found.pop_back();
  Json all = Json::array();
  std::vector<Strings> rows = {{"ID", "STATE", "CREATED", "RAN FOR", "NAME"}};
  const bool shows_owners =
      std::ranges::any_of(found, [&](const spec::AnyJob& job) { return IsOfATeam(jobs, job); });
  if (shows_owners) rows[0].insert(rows[0].begin() + 1, "OWNER");
  for (const spec::AnyJob& any : found) {
    const vertex::CustomJob& job = any.common;
    if (context.Flags().json) all.push_back(ParseJsonObject(any.ToJson()).value_or(Json()));
    rows.push_back({BaseName(job.name()), spec::StateName(job.state()), TimeOf(job.create_time()),
                    RunningTimeOf(job), job.display_name()});
    if (shows_owners) rows.back().insert(rows.back().begin() + 1, ShownMember(spec::OwnerOf(job)));
  }
  if (context.Flags().json) {
    RETURN_IF_ERROR(Print(DumpJson(all, 2)));
  } else if (found.empty()) {
    Notice(flags.all || context.IsVertex()
               ? "No jobs."
               : "No jobs in this project and region; --all looks in every one.");
  } else {
    AddQueueColumn(jobs, found, rows);
    RETURN_IF_ERROR(PrintTable(rows));
  }
  if (more && !flags.limit) Notice(Format("These are the newest {}; --limit shows more.", limit));
  return kExitSuccess;
}

// With all its trials, if it has any.
Status PrintWholeJob(client::JobClient& jobs, const spec::AnyJob& job) {
  if (client::IsPipelineRun(job)) return PrintRunJson(jobs, job);
  ASSIGN_OR_RETURN(const spec::AnyJob whole, jobs.Whole(job));
  return PrintJobJson(whole);
}

void DescribeMembers(const client::JobClient& jobs, const spec::AnyJob& job,
                     std::vector<Strings>& rows) {
  if (IsOfATeam(jobs, job)) rows.push_back({"owner", ShownMember(spec::OwnerOf(job.common))});
  if (const std::optional<std::string> member = spec::CancellerOf(job.common))
    rows.push_back({"cancelled by", ShownMember(*member)});
}

void DescribeSearch(const vertex::HyperparameterTuningJob& job, std::vector<Strings>& rows) {
  const std::vector<vertex::Trial> trials(job.trials().begin(), job.trials().end());
  rows.push_back({"trials", Format("{} of {} begun, {} at a time", trials.size(),
                                   job.max_trial_count(), job.parallel_trial_count())});
  if (const std::string best = TrialTable(job.study_spec(), trials).DescribeBest(); !best.empty())
    rows.push_back({"best", best});
}

// A local service reads nothing of the user's from Google, so what the file needs is fetched now.
StatusOr<int> ExportJob(Context& context, client::JobClient& jobs, const spec::AnyJob& job) {
  spec::AnyJob copy = job;
  spec::StartAfresh(copy);
  RETURN_IF_ERROR(PrintJobFile(copy, context.Flags().json));
  if (!context.IsVertex() || !launcher::HasInputs(job)) return kExitSuccess;
  Context here({.state = context.State().Path()});
  ASSIGN_OR_RETURN(client::Connection * connection, here.Connect());
  client::StorageClient from(&jobs.Api());
  client::StorageClient to(connection);
  const StatusOr<int> copied = launcher::CopyInputs(job, from, to);
  if (!copied.ok()) {
    Warning("To run here, the job needs its packages and staged files. " +
            MessageOf(copied.status()));
  } else if (*copied > 0) {
    Notice(Format("Copied {} that the job needs to local buckets, so that it runs here too.",
                  Counted(*copied, "object")));
  }
  return kExitSuccess;
}

// The service's last word on a job that has not started, such as an engine's reason.
StatusOr<std::string> WhyPending(client::JobClient& jobs, const spec::AnyJob& job) {
  std::string last;
  client::JobClient::Progress progress{.job = job};
  const auto take = [&](const std::vector<client::LogLine>& lines) {
    last = lines.back().text;
    return OkStatus();
  };
  RETURN_IF_ERROR(jobs.Watch(progress, {.on_lines = take, .tail = 1, .follow = false}));
  return last;
}

// What the service said, as the job ended, of reducers that it had not used; "" if nothing.
StatusOr<std::string> WarningAboutReducers(client::JobClient& jobs, const spec::AnyJob& job) {
  // The nodes' clocks may put some of their lines after the service's last.
  constexpr int64_t kLastLines = 200;
  std::string warning;
  if (job.tuning || !spec::HasEnded(job.common.state()) ||
      std::ranges::none_of(job.common.job_spec().worker_pool_specs(), spec::IsReducerPool))
    return warning;
  client::JobClient::Progress progress{.job = job};
  const auto take = [&](const std::vector<client::LogLine>& lines) {
    for (const client::LogLine& line : lines) {
      if (line.task == "service" && line.text.starts_with(spec::kAboutReducers))
        warning = line.text;
    }
    return OkStatus();
  };
  RETURN_IF_ERROR(jobs.Watch(progress, {.on_lines = take, .tail = kLastLines, .follow = false}));
  return warning;
}

StatusOr<int> PrintPackages(client::JobClient& jobs, const spec::AnyJob& job) {
  ASSIGN_OR_RETURN(const std::string versions, VersionsOf(jobs, job));
  if (versions.empty()) {
    return NotFound(
        "Job {} has recorded no versions. A job does so as it starts, if it is packaged code or "
        "its command is a Python program.",
        BaseName(job.common.name()));
  }
  for (const std::string& line : Split(Trim(versions), '\n'))
    RETURN_IF_ERROR(Print(Printable(line)));
  return kExitSuccess;
}

StatusOr<int> DescribeJob(Context& context, client::JobClient& jobs, const JobsFlags& flags) {
  ASSIGN_OR_RETURN(spec::AnyJob any, client::FindJobOrRun(jobs, flags.job));
  if (client::IsPipelineRun(any)) {
    if (flags.packages) return InvalidArgument("--packages is for a job, such as one of a task.");
    RETURN_IF_ERROR(flags.exported ? ExportRun(jobs, any) : DescribeRun(context, jobs, any));
    return kExitSuccess;
  }
  if (flags.exported) return ExportJob(context, jobs, any);
  if (flags.packages) return PrintPackages(jobs, any);
  ASSIGN_OR_RETURN(any, jobs.Whole(any));
  const vertex::CustomJob& job = any.common;
  if (context.Flags().json) {
    RETURN_IF_ERROR(PrintJobJson(any));
    return kExitSuccess;
  }
  std::vector<Strings> rows = {{"name", job.name()},
                               {"display name", job.display_name()},
                               {"state", spec::StateName(job.state())},
                               {"created", TimeOf(job.create_time())}};
  DescribeMembers(jobs, any, rows);
  if (job.has_start_time()) rows.push_back({"ran for", RunningTimeOf(job)});
  if (!spec::HasEnded(job.state())) {
    for (const auto& [id, note] : QueueNotesOf(jobs.Api(), {BaseName(job.name())}))
      rows.push_back({"queue", note});
  }
  if (job.state() == vertex::JOB_STATE_PENDING && !any.tuning && !context.IsVertex()) {
    ASSIGN_OR_RETURN(const std::string why, WhyPending(jobs, any));
    rows.push_back({"pending", why});
  }
  if (context.IsVertex()) rows.push_back({"console", client::ConsoleLink(job.name())});
  if (any.tuning) DescribeSearch(*any.tuning, rows);
  DescribeWork(job, rows);
  if (const std::string versions = VersionsOf(jobs, any).value_or(""); !versions.empty())
    rows.push_back({"versions", SummarizeVersions(versions) + "; --packages lists them"});
  const std::string warning =
      context.IsVertex() ? "" : WarningAboutReducers(jobs, any).value_or("");
  if (!warning.empty()) rows.push_back({"warning", warning});
  RETURN_IF_ERROR(PrintTable(rows));
  if (job.has_error()) RETURN_IF_ERROR(Print("\n" + job.error().message()));
  return kExitSuccess;
}

// Brings `job` up to date until it has ended.
Status AwaitEnd(client::JobClient& jobs, spec::AnyJob& job, const client::WatchOptions& options) {
  if (client::IsPipelineRun(job)) {
    client::PipelineRun run{.summary = job};
    Status watched = client::PipelineClient(jobs).Watch(run, options, nullptr);
    job = run.summary;
    return watched;
  }
  client::JobClient::Progress progress{.job = job};
  Status watched = jobs.Watch(progress, options);
  job = progress.job;
  return watched;
}

StatusOr<int> ReportAnyEnd(const Context& context, client::JobClient& jobs,
                           const spec::AnyJob& job) {
  if (!client::IsPipelineRun(job)) return ReportEnd(job.common);
  ASSIGN_OR_RETURN(const client::PipelineRun run, client::PipelineClient(jobs).Read(job));
  return ReportRunEnd(context, jobs, run);
}

StatusOr<int> Wait(Context& context, client::JobClient& jobs, const JobsFlags& flags) {
  const Nanos deadline = flags.timeout ? NowNanos() + *flags.timeout * kSecond : kNever;
  int exit_status = kExitSuccess;
  for (const std::string& reference : flags.jobs) {
    ASSIGN_OR_RETURN(spec::AnyJob job, client::FindJobOrRun(jobs, reference));
    const Status watched = AwaitEnd(
        jobs, job, {.give_up = [&] { return NowNanos() > deadline; }, .on_notice = Notice});
    if (absl::IsCancelled(watched)) {
      return absl::DeadlineExceededError(Format("Job {} is still {}.", BaseName(job.common.name()),
                                                spec::StateName(job.common.state())));
    }
    RETURN_IF_ERROR(watched);
    if (context.Flags().json) RETURN_IF_ERROR(PrintWholeJob(jobs, job));
    ASSIGN_OR_RETURN(const int of_job, ReportAnyEnd(context, jobs, job));
    exit_status = std::max(exit_status, of_job);
  }
  return exit_status;
}

// All before any is changed, so that a typo in the last name does not leave the work half done.
StatusOr<std::vector<spec::AnyJob>> FindAll(client::JobClient& jobs, const Strings& references) {
  std::vector<spec::AnyJob> found;
  for (const std::string& reference : references) {
    ASSIGN_OR_RETURN(found.emplace_back(), client::FindJobOrRun(jobs, reference));
  }
  return found;
}

StatusOr<int> Cancel(Context& context, client::JobClient& jobs, const JobsFlags& flags) {
  ASSIGN_OR_RETURN(const auto found, FindAll(jobs, flags.jobs));
  for (const spec::AnyJob& job : found) {
    RETURN_IF_ERROR(context.Flags().dry_run ? Print("Would cancel " + job.common.name())
                                            : jobs.Cancel(job.common.name()));
  }
  if (context.Flags().dry_run || flags.no_wait) return kExitSuccess;
  for (spec::AnyJob job : found) {
    RETURN_IF_ERROR(AwaitEnd(jobs, job, {.on_notice = Notice}));
    if (context.Flags().json) RETURN_IF_ERROR(PrintWholeJob(jobs, job));
    Notice(
        Format("Job {} is {}.", BaseName(job.common.name()), spec::StateName(job.common.state())));
  }
  return kExitSuccess;
}

StatusOr<int> Delete(Context& context, client::JobClient& jobs, const JobsFlags& flags) {
  ASSIGN_OR_RETURN(const auto found, FindAll(jobs, flags.jobs));
  if (!context.Flags().yes && !context.Flags().dry_run &&
      !Confirm(Format("Delete {}, with the logs? Buckets are not touched.",
                      Counted(std::ssize(found), "job")))) {
    return kExitFailure;
  }
  for (const spec::AnyJob& job : found) {
    RETURN_IF_ERROR(context.Flags().dry_run ? Print("Would delete " + job.common.name())
                                            : jobs.Delete(job.common.name()));
  }
  return kExitSuccess;
}

StatusOr<int> Download(Context& context, client::JobClient& jobs, const JobsFlags& flags) {
  if (flags.folder.size() > 1) return InvalidArgument("Give one job, and at most one folder.");
  ASSIGN_OR_RETURN(const spec::AnyJob job, client::FindJobOrRun(jobs, flags.job));
  const std::string folder = flags.folder.empty() ? BaseName(job.common.name()) : flags.folder[0];
  client::StorageClient storage(&jobs.Api());
  const bool dry_run = context.Flags().dry_run;
  RETURN_IF_ERROR(client::IsPipelineRun(job) ? DownloadRun(jobs, job, folder, dry_run)
                                             : DownloadOutput(storage, job, folder, dry_run));
  return kExitSuccess;
}

}  // namespace

void AddJobsCommands(const Command& top) {
  const Command group = top.Subcommand("jobs", "List, inspect, follow, cancel and delete jobs");
  auto flags = std::make_shared<JobsFlags>();
  const auto add = [&](const std::string& name, const std::string& help, auto run) {
    Command command = group.Subcommand(name, help);
    command.Runs([flags, run](Context& context) -> StatusOr<int> {
      ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
      return run(context, jobs, *flags);
    });
    return command;
  };

  const Command list = add("list", "List jobs, newest first", ListJobs);
  list.Add("--filter", flags->filter, "As in 'state=JOB_STATE_FAILED AND labels.team=vision'",
           "FILTER");
  list.Add("--all", flags->all, "Those of every project and region");
  list.Add("--trials,--tasks", flags->with_trials,
           "The custom jobs of trials and of pipelines' tasks too");
  list.Add("--limit", flags->limit, 1, "Show at most so many");

  const Command describe = add("describe", "Show a job", DescribeJob);
  describe.Add("JOB", flags->job, kJobHelp);
  describe.Add("--export", flags->exported, "Print it as a job file that runs again");
  describe.Add("--packages", flags->packages, "Print the versions that it ran with, for pip");

  AddJobLogsCommand(group);

  const Command wait = add("wait", "Wait for jobs to end; exit 0 if all succeeded", Wait);
  wait.Add("JOB", flags->jobs, kJobHelp);
  wait.Add("--timeout", flags->timeout, 1, "Give up after so many seconds");

  const Command cancel = add("cancel", "Stop jobs", Cancel);
  cancel.Add("JOB", flags->jobs, kJobHelp);
  cancel.Add("--no-wait", flags->no_wait, "Return before they have ended");
  add("delete", "Delete jobs that have ended, and their logs", Delete)
      .Add("JOB", flags->jobs, kJobHelp);

  AddJobRerunCommands(group);

  const Command download = add("download", "Copy a job's output to this machine", Download);
  download.Add("JOB", flags->job, kJobHelp);
  download.Optional("DIR", flags->folder, "Where to put it; by default, a folder named by its id");
  AddJobShellCommand(group);
}

}  // namespace shunter::cli
