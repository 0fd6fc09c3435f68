// `jobs retry` and `jobs extend`.
#include "api/spec/experiment_shape.h"
#include "api/spec/rerun.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/launch/job_credentials.h"
#include "cli/launch/launch.h"
#include "cli/pipeline/pipeline_launch.h"
#include "cli/terminal.h"
#include "cli/views/following.h"
#include "cli/views/job_view.h"
#include "cli/views/trial_table.h"
#include "client/launcher/code_record.h"
#include "client/launcher/packages.h"
#include "client/pipeline_client.h"

namespace shunter::cli {
namespace {

struct RerunFlags {
  std::string job;
  std::string trial;
  std::optional<int64_t> trials;
  std::optional<int64_t> parallel;
  bool follow = false;
  bool attach = false;
  bool resume = false;
};

StatusOr<size_t> IndexOfBest(const TrialTable& table) {
  if (table.best.empty()) return FailedPrecondition("The search has no best trial yet.");
  if (table.best.size() > 1 && spec::ProblemOf(*table.spec).objective_count > 1)
    return InvalidArgument("The best are {}. Give one's id.", table.DescribeBest());
  return table.best.front();
}

// The custom job of the trial that `choice`, an id or `best`, names.
StatusOr<spec::AnyJob> ChosenTrialJob(client::JobClient& jobs, const spec::AnyJob& job,
                                      const std::string& choice) {
  if (!job.tuning)
    return InvalidArgument("Job {} is not a search, so it has no trials.",
                           BaseName(job.common.name()));
  ASSIGN_OR_RETURN(const spec::AnyJob whole, jobs.Whole(job));
  const client::Search search = client::SearchOf(whole);
  const TrialTable table(search.spec, search.trials);
  auto trial = std::ranges::find(search.trials, choice, &vertex::Trial::id);
  if (choice == "best") {
    ASSIGN_OR_RETURN(const size_t best, IndexOfBest(table));
    trial = search.trials.begin() + static_cast<ptrdiff_t>(best);
  } else if (trial == search.trials.end()) {
    return InvalidArgument("The job has no trial {}. Give `best`, or an id from `shunter trials`.",
                           Quoted(choice));
  }
  StatusOr<spec::AnyJob> found = jobs.Find(trial->custom_job());
  if (absl::IsNotFound(found.status())) {
    return NotFound("The custom job of trial {} has been deleted. Its values were {}.", trial->id(),
                    table.DescribeParameters(*trial));
  }
  RETURN_IF_ERROR(found.status());
  spec::MarkAsTrialOf(job.common.name(), search.spec, *found);
  if (!job.nas)
    Notice(Printable(Format("Trial {} has {}", trial->id(), table.DescribeParameters(*trial))));
  return found;
}

void AddTrailingArguments(const Strings& arguments, spec::AnyJob& job) {
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (spec::RunsCode(pool)) launcher::AppendArguments(arguments, pool);
  }
}

StatusOr<int> RetryJob(Context& context, const RerunFlags& flags) {
  const Strings arguments = context.Flags().command.value_or(Strings());
  if (!IsUtf8(Join(arguments, " ")))
    return InvalidArgument("An argument is not UTF-8, which the API requires.");
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(spec::AnyJob job, client::FindJobOrRun(jobs, flags.job));
  if (!flags.trial.empty()) {
    ASSIGN_OR_RETURN(job, ChosenTrialJob(jobs, job, flags.trial));
  }
  if (!spec::HasEnded(job.common.state())) {
    return FailedPrecondition(
        "Job {} is {}, and a second would write to the same output. Cancel it first.",
        BaseName(job.common.name()), spec::StateName(job.common.state()));
  }
  if (context.Flags().dry_run) {
    RETURN_IF_ERROR(Print("Would submit a copy of " + job.common.name()));
    return kExitSuccess;
  }
  RETURN_IF_ERROR(ApproveCopyOf(context, job));
  const Attention attention = flags.follow ? Attention::kFollow : Attention::kLeave;
  if (client::IsPipelineRun(job)) {
    if (flags.attach || !arguments.empty())
      return InvalidArgument("A pipeline run takes neither --attach nor arguments after --.");
    return RetryRun(context, job, flags.resume, attention);
  }
  // A trial, and a search that carries on, run the code that the search was submitted with.
  const bool keeps_code = !spec::SearchIdOf(job.common).empty() || (job.tuning && flags.resume);
  (flags.resume ? spec::CarryOn : spec::StartAfresh)(job);
  AddTrailingArguments(arguments, job);
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  launcher::Inputs inputs("gs://" + config->bucket());
  if (context.IsLocal() && !keeps_code) RETURN_IF_ERROR(launcher::RecordWorkingFolder(job, inputs));
  for (const std::string& warning : inputs.Warnings()) Warning(Printable(warning));
  return Launch(context, {.job = job}, inputs, flags.attach ? Attention::kAttach : attention);
}

Status CheckExtensible(const spec::AnyJob& job) {
  const std::string id = BaseName(job.common.name());
  if (job.nas)
    return InvalidArgument("Job {0} is a NAS job. `shunter nas resume {0}` goes on from it.", id);
  if (job.tuning) return OkStatus();
  return InvalidArgument("Job {0} is not a search. `shunter jobs retry {0}` runs it again.", id);
}

StatusOr<int> ExtendJob(Context& context, const RerunFlags& flags) {
  if (context.IsVertex()) {
    return InvalidArgument(
        "Vertex cannot add trials to a tuning job. `jobs retry` submits a new search, which knows "
        "nothing of this one's results.");
  }
  if (!flags.trials) return InvalidArgument("Say how many more trials to run, as in --trials 20.");
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  client::JobClient::Progress progress;
  ASSIGN_OR_RETURN(progress.job, jobs.Find(flags.job));
  RETURN_IF_ERROR(CheckExtensible(progress.job));
  const std::string name = progress.job.common.name();
  const std::string more = Counted(*flags.trials, "more trial");
  if (context.Flags().dry_run) {
    RETURN_IF_ERROR(Print(Format("Would run {} of {}", more, name)));
    return kExitSuccess;
  }
  // A search forgets its credentials when it ends. One that is live still has them.
  const StatusOr<StringMap> secrets = CredentialsFor(context, progress.job, {});
  if (spec::HasEnded(progress.job.common.state())) RETURN_IF_ERROR(secrets.status());
  CredentialsConnection connection(&jobs.Api(), secrets.value_or(StringMap()));
  if (flags.follow) {
    // This finds the end of the log, so that only what comes after it is shown.
    const auto skip = [](const auto& /*lines*/) { return OkStatus(); };
    RETURN_IF_ERROR(jobs.Watch(progress, {.on_lines = skip, .tail = 0, .follow = false}));
    CatchInterrupts();
  }
  const Json request = {{"trialCount", *flags.trials},
                        {"parallelTrialCount", flags.parallel.value_or(0)}};
  ASSIGN_OR_RETURN(
      const Json extended,
      connection.Call("POST", Format("/shunter/v1/{}:extend", name), DumpJson(request)));
  ASSIGN_OR_RETURN(progress.job, client::JobOf(extended));
  if (flags.follow) return FollowFrom(context, std::move(progress));
  RETURN_IF_ERROR(context.Flags().json ? PrintJobJson(progress.job) : Print(name));
  return kExitSuccess;
}

}  // namespace

void AddJobRerunCommands(const Command& jobs) {
  auto flags = std::make_shared<RerunFlags>();
  const auto add = [&](const std::string& name, const std::string& help, auto run) {
    Command command = jobs.Subcommand(name, help);
    command.Add("JOB", flags->job, kJobHelp);
    command.Add("-f,--follow", flags->follow, "Follow it, as run does");
    command.Runs([flags, run](Context& context) { return run(context, *flags); });
    return command;
  };
  const Command retry =
      add("retry", "Submit a copy of a job that has ended, with any arguments after -- added",
          RetryJob);
  retry.Add("--trial", flags->trial, "Run only this trial of a search again, into a new folder",
            "best|ID");
  retry.Add("--attach", flags->attach,
            "Follow it with this terminal attached, so that breakpoint() works");
  retry.Add("--resume", flags->resume,
            "Carry on in its output folder, with its working files or finished tasks");

  const Command extend =
      add("extend", "Run more trials of a search, even one that has ended", ExtendJob);
  extend.Add("--trials", flags->trials, 1, "How many more");
  extend.Add("--parallel", flags->parallel, 1, "How many to run at once from now on");
}

}  // namespace shunter::cli
