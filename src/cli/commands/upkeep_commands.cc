#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "client/launcher/member.h"
#include "client/local_service.h"
#include "client/pipeline_client.h"
#include "server/backup.h"
#include "server/backup_hold.h"
#include "server/garbage.h"

namespace shunter::cli {
namespace {

constexpr int64_t kDefaultDays = 30;

struct UpkeepFlags {
  std::string destination;
  bool no_buckets = false;
  std::optional<int64_t> days;
  bool jobs = false;
};

StatusOr<int> BackUp(Context& context, const UpkeepFlags& flags) {
  RETURN_IF_ERROR(context.RequireLocal());
  if (flags.destination.empty()) return InvalidArgument("Name the folder to make.");
  const bool dry_run = context.Flags().dry_run;
  ASSIGN_OR_RETURN(const server::BackupReport report,
                   server::BackUp(context.State(), {.destination = flags.destination,
                                                    .with_buckets = !flags.no_buckets,
                                                    .dry_run = dry_run}));
  for (const std::string& bucket : report.linked_buckets)
    Warning(Format("gs://{} is a link to a folder of yours. Its content is not copied.", bucket));
  const std::string folder = AbsolutePath(flags.destination);
  const Json summary = {{"folder", folder},
                        {"files", report.files},
                        {"bytes", report.bytes},
                        {"linkedBuckets", report.linked_buckets}};
  RETURN_IF_ERROR(
      Print(context.Flags().json
                ? DumpJson(summary, 2)
                : Format("{} {} ({}) to {}.", dry_run ? "Would copy" : "Copied",
                         Counted(report.files, "file"), launcher::SizeText(report.bytes), folder)));
  return kExitSuccess;
}

StatusOr<int> ResumeBackup(Context& context) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  RETURN_IF_ERROR(context.RequireLocal());
  const StateFolder& state = context.State();
  if (!server::IsBackup(state)) {
    return FailedPrecondition(
        "{} is not a backup, or has been resumed. Name a backup with --state.", state.Path());
  }
  {
    // No other command starts a service meanwhile.
    ASSIGN_OR_RETURN(const Fd turn, WaitForLock(state.StartLock()));
    if (const std::optional<pid_t> service = client::FindService(state))
      RETURN_IF_ERROR(client::StopService(*service));
    RETURN_IF_ERROR(server::ReleaseJobs(state, CurrentEnvironment()));
  }
  RETURN_IF_ERROR(context.Connect().status());
  Notice(Format("{} is now an ordinary state folder, and its live jobs run again.", state.Path()));
  return kExitSuccess;
}

// Nothing if the user has declined.
StatusOr<std::optional<int64_t>> DeleteOldJobs(Context& context, int64_t days) {
  ASSIGN_OR_RETURN(const client::JobClient here, context.Jobs());
  client::JobClient jobs = here.Everywhere();
  const std::string filter = Format("endTime<\"{}\"", FormatTimestamp(NowNanos() - days * kDay));
  ASSIGN_OR_RETURN(const auto old,
                   client::ListJobsAndRuns(jobs, filter, INT32_MAX, /*with_parts=*/false));
  if (context.Flags().dry_run || old.empty()) return std::ssize(old);
  if (!context.Flags().yes &&
      !Confirm(Format("Delete {} of all projects, with the logs? Their output is kept.",
                      Counted(std::ssize(old), "job"))))
    return std::nullopt;
  for (const spec::AnyJob& job : old) {
    const Status deleted = jobs.Delete(job.common.name());
    if (!absl::IsNotFound(deleted)) RETURN_IF_ERROR(deleted);
  }
  return std::ssize(old);
}

std::vector<Strings> Rows(const Json& answer, bool dry_run) {
  std::vector<Strings> rows = {{"KIND", dry_run ? "TO REMOVE" : "REMOVED", "SIZE"}};
  for (const auto& [kind, tally] : JsonField(answer, "removed").items()) {
    const int64_t bytes = JsonInt(tally, "bytes");
    rows.push_back({kind, std::to_string(JsonInt(tally, "count")),
                    bytes == 0 ? "" : launcher::SizeText(bytes)});
  }
  if (const int64_t freed = JsonInt(answer, "storeBytesFreed"); freed > 0)
    rows.push_back({"room in the store", "", launcher::SizeText(freed)});
  return rows;
}

StatusOr<int> CollectGarbage(Context& context, const UpkeepFlags& flags) {
  if (context.IsVertex()) return context.RequireLocal();
  const int64_t days = flags.days.value_or(kDefaultDays);
  if (days > server::kMaxGarbageDays)
    return InvalidArgument("--older-than must be at most {}.", server::kMaxGarbageDays);
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  std::optional<int64_t> jobs;
  if (flags.jobs) {
    // A member who may not collect must hear so before any job has gone.
    if (!context.IsLocal())
      RETURN_IF_ERROR(connection
                          ->Call("POST", "/shunter/v1/gc",
                                 DumpJson({{"olderThanDays", days}, {"dryRun", true}}))
                          .status());
    ASSIGN_OR_RETURN(jobs, DeleteOldJobs(context, days));
    if (!jobs) return kExitFailure;
  }
  const Json request = {{"olderThanDays", days}, {"dryRun", context.Flags().dry_run}};
  ASSIGN_OR_RETURN(Json answer, connection->Call("POST", "/shunter/v1/gc", DumpJson(request)));
  if (jobs) answer["removed"]["jobs"] = {{"count", *jobs}};
  RETURN_IF_ERROR(context.Flags().json ? Print(DumpJson(answer, 2))
                                       : PrintTable(Rows(answer, context.Flags().dry_run)));
  return kExitSuccess;
}

}  // namespace

void AddUpkeepCommands(const Command& top) {
  auto flags = std::make_shared<UpkeepFlags>();
  const Command backup = top.Subcommand("backup", "Copy the state folder, even while jobs run");
  backup.Add("DIR", flags->destination, "The folder to make; --state DIR opens it");
  backup.Add("--no-buckets", flags->no_buckets, "Leave out the buckets");
  backup.Runs([flags](Context& context) { return BackUp(context, *flags); });
  top.Subcommand("resume", "Let the jobs that were live in a backup run again").Runs(ResumeBackup);

  const Command gc = top.Subcommand("gc", "Free the space of what has not been used lately");
  gc.Add("--older-than", flags->days, 0, "In days (default 30)");
  gc.Add("--jobs", flags->jobs, "Also delete the jobs that ended that long ago, and their logs");
  gc.Runs([flags](Context& context) { return CollectGarbage(context, *flags); });
}

}  // namespace shunter::cli
