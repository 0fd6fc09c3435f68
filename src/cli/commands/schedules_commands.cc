#include "api/schedule/cron.h"
#include "cli/commands/commands.h"
#include "cli/launch/drafts.h"
#include "cli/pipeline/pipeline_launch.h"
#include "cli/terminal.h"
#include "cli/views/schedule_view.h"
#include "client/pipeline_client.h"

namespace shunter::cli {
namespace {

struct NewScheduleFlags {
  LaunchFlags launch;
  PipelineFlags pipeline;
  std::string file;
  std::string cron;
  std::string start;
  std::string end;
  std::optional<int64_t> runs;
  std::optional<int64_t> at_once;
  bool queue = false;
};

StatusOr<client::ScheduleClient> SchedulesOf(Context& context) {
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  ASSIGN_OR_RETURN(const std::string parent, context.Parent());
  return client::ScheduleClient(connection, parent);
}

// A schedule without its pipeline.
StatusOr<Json> TimingOf(const NewScheduleFlags& flags) {
  if (flags.cron.empty())
    return InvalidArgument("Say when with --cron, as in --cron 'TZ=Europe/Paris 30 6 * * *'.");
  if (const auto cron = schedule::Cron::Parse(flags.cron); !cron.ok())
    return InvalidArgument("--cron is {}. {}", Quoted(flags.cron), MessageOf(cron.status()));
  Json timing = {
      {"cron", flags.cron}, {"maxConcurrentRunCount", 1}, {"allowQueueing", flags.queue}};
  if (flags.runs) timing["maxRunCount"] = *flags.runs;
  if (flags.at_once) timing["maxConcurrentActiveRunCount"] = *flags.at_once;
  for (const auto& [name, text] : StringMap{{"start", flags.start}, {"end", flags.end}}) {
    if (text.empty()) continue;
    const std::optional<Nanos> time = ParseTimestamp(text);
    if (!time) {
      return InvalidArgument("--{} is {}. Write 2030-01-31 or 2030-01-31T06:00:00+01:00.", name,
                             Quoted(text));
    }
    timing[name + "Time"] = FormatTimestamp(*time);
  }
  return timing;
}

StatusOr<int> CreateSchedule(Context& context, const NewScheduleFlags& flags) {
  if (!flags.pipeline.experiment.empty())
    return InvalidArgument("--experiment is for one run. A schedule's runs join no experiment.");
  ASSIGN_OR_RETURN(Json request, TimingOf(flags));
  std::optional<pipeline::PipelineFile> file = ReadIfPipeline(flags.file);
  if (!file) return InvalidArgument("{} is not a compiled pipeline's file.", flags.file);
  ShowDiagnostics(file->diagnostics, flags.file, /*with_notices=*/false);
  if (spec::HasErrors(file->diagnostics)) return kExitRefused;
  ASSIGN_OR_RETURN(const Json job,
                   PreparedRun(context, *std::move(file), flags.launch, flags.pipeline));
  ASSIGN_OR_RETURN(const std::string parent, context.Parent());
  request["displayName"] = job["displayName"];
  request["createPipelineJobRequest"] = {{"parent", parent}, {"pipelineJob", job}};
  if (context.Flags().dry_run) {
    RETURN_IF_ERROR(Print(DumpJson(request, 2)));
    return kExitSuccess;
  }
  if (context.IsVertex())
    RETURN_IF_ERROR(ApproveRun(context, parent, job, {{"repeated at", flags.cron}}));
  ASSIGN_OR_RETURN(client::ScheduleClient schedules, SchedulesOf(context));
  ASSIGN_OR_RETURN(const vertex::Schedule made, schedules.Create(request));
  RETURN_IF_ERROR(Print(context.Flags().json ? resource::ToJson(made, true) : made.name()));
  const std::string next = NextRunOf(made);
  Notice(next.empty() ? "No run is due before its end." : Format("Its first run is at {}.", next));
  return kExitSuccess;
}

void AddCreateSchedule(const Command& group) {
  const Command create = group.Subcommand("create", "Run a compiled pipeline at set times");
  auto flags = std::make_shared<NewScheduleFlags>();
  create.Add("PIPELINE", flags->file, "A compiled pipeline's file");
  create.Add("--cron", flags->cron, "When: five fields, in UTC unless TZ=ZONE comes first", "LINE");
  create.Add("--name", flags->launch.job.name, "Its display name, and its runs'", "NAME");
  create.Add("--output", flags->launch.job.output, "The folder for its runs' output", "gs://...");
  create.Add("--start", flags->start, "No run before this", "TIME");
  create.Add("--end", flags->end, "No run after this", "TIME");
  create.Add("--runs", flags->runs, 1, "Complete after so many runs");
  create.Add("--at-once", flags->at_once, 1, "Skip a run while so many have not ended");
  create.Add("--queue", flags->queue, "Start a run late instead of skipping it");
  flags->pipeline.DeclareOn(create, /*for_run=*/true);
  create.Runs([flags](Context& context) { return CreateSchedule(context, *flags); });
}

Status DescribeSchedule(Context& context, client::ScheduleClient& /*schedules*/,
                        const vertex::Schedule& schedule) {
  constexpr size_t kRunsShown = 10;
  if (context.Flags().json) return Print(resource::ToJson(schedule, true));
  ASSIGN_OR_RETURN(const client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const std::vector<Json> runs,
                   client::PipelineClient(jobs).List(
                       Format("schedule_name={}", Quoted(schedule.name())), kRunsShown));
  return PrintSchedule(schedule, runs);
}

Status DeleteSchedule(Context& context, client::ScheduleClient& schedules,
                      const vertex::Schedule& schedule) {
  if (context.Flags().dry_run) return Print("Would delete " + schedule.name());
  if (!context.Flags().yes && !Confirm("Delete the schedule? Its runs stay."))
    return Aborted("Nothing was deleted.");
  return schedules.Delete(schedule.name());
}

using ScheduleAction =
    std::function<Status(Context&, client::ScheduleClient&, const vertex::Schedule&)>;

Command AddScheduleAction(const Command& group, const std::string& name, const std::string& help,
                          const ScheduleAction& action) {
  Command command = group.Subcommand(name, help);
  auto reference = std::make_shared<std::string>();
  command.Add("SCHEDULE", *reference, "Its display name, id or resource name");
  command.Runs([reference, action](Context& context) -> StatusOr<int> {
    ASSIGN_OR_RETURN(client::ScheduleClient schedules, SchedulesOf(context));
    ASSIGN_OR_RETURN(const vertex::Schedule schedule, schedules.Find(*reference));
    RETURN_IF_ERROR(action(context, schedules, schedule));
    return kExitSuccess;
  });
  return command;
}

StatusOr<int> ListSchedules(Context& context, const std::string& filter) {
  ASSIGN_OR_RETURN(client::ScheduleClient schedules, SchedulesOf(context));
  ASSIGN_OR_RETURN(const auto all, schedules.List(filter));
  RETURN_IF_ERROR(PrintSchedules(all, context.Flags().json));
  return kExitSuccess;
}

}  // namespace

void AddSchedulesCommands(const Command& top) {
  const Command group = top.Subcommand("schedules", "Run pipelines at set times");
  AddCreateSchedule(group);

  const Command list = group.Subcommand("list", "List schedules, newest first");
  auto filter = std::make_shared<std::string>();
  list.Add("--filter", *filter, "As in 'state=ACTIVE'", "FILTER");
  list.Runs([filter](Context& context) { return ListSchedules(context, *filter); });

  AddScheduleAction(group, "describe", "Show a schedule and its latest runs", DescribeSchedule);
  AddScheduleAction(group, "pause", "Start no runs until it is resumed",
                    [](Context& context, auto& schedules, const auto& schedule) {
                      RETURN_IF_ERROR(context.RefuseDryRun());
                      return schedules.Pause(schedule.name());
                    });
  auto catch_up = std::make_shared<bool>(false);
  AddScheduleAction(group, "resume", "Start runs again",
                    [catch_up](Context& context, auto& schedules, const auto& schedule) {
                      RETURN_IF_ERROR(context.RefuseDryRun());
                      return schedules.Resume(schedule.name(), *catch_up);
                    })
      .Add("--catch-up", *catch_up, "First start those that were due while it was paused");
  AddScheduleAction(group, "delete", "Delete a schedule; its runs stay", DeleteSchedule);
}

}  // namespace shunter::cli
