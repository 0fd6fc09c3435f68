#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <algorithm>

#include "api/spec/check_rental.h"
#include "api/spec/nas_shape.h"
#include "base/crypto.h"
#include "cli/commands/commands.h"
#include "cli/commands/nas_local.h"
#include "cli/flags/trainer_flags.h"
#include "cli/launch/drafts.h"
#include "cli/launch/job_credentials.h"
#include "cli/launch/launch.h"
#include "cli/launch/launch_plan.h"
#include "cli/terminal.h"
#include "client/launcher/moving.h"
#include "client/launcher/search_space.h"
#include "client/launcher/vertex_launch.h"
#include "client/trials.h"

namespace shunter::cli {
namespace {

constexpr int kDefaultNasTrials = 20;

// Those of `search`, `retrain` and `resume`; each declares some.
struct NasFlags {
  LaunchFlags launch;
  TuneFlags counts;
  std::string job;
  std::string space;
  std::string reward;
  bool minimize = false;
  bool grid = false;
  Strings limits;
  std::optional<int64_t> top;
  std::optional<int64_t> every;
  Strings retrain_flags;
  Strings trial_ids;
  bool detach = false;
  bool quiet = false;
};

// ROOT/NAME_TIME, as Google's client has it, and a few digits more for two in one second.
std::string NewFolder(const std::string& root, std::string name) {
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  const std::string time = absl::FormatTime("%Y%m%d_%H%M%S", absl::Now(), absl::UTCTimeZone());
  return JoinPath(root, Format("{}_{}_{}", name, time, RandomHex(2)));
}

void SetOutput(const std::string& folder, std::string_view stage, vertex::CustomJobSpec& spec) {
  spec.mutable_base_output_directory()->set_output_uri_prefix(JoinPath(folder, stage));
}

StatusOr<Strings> GivenTrainerFlags(const Context& context) {
  return TrainerFlags(context.Flags().command.value_or(Strings()));
}

// The job's flags, with the limits among its variables.
JobFlags JobFlagsOf(const NasFlags& flags) {
  JobFlags job = flags.launch.job;
  if (!flags.limits.empty())
    job.env.push_back(Format("{}={}", spec::kLimitsVariable, Join(flags.limits, ",")));
  return job;
}

StatusOr<int> CheckAndLaunch(Context& context, const NasFlags& flags, spec::JobDraft& draft,
                             launcher::Inputs& inputs) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  draft.spec_field = draft.job.SpecField();
  spec::Complete(draft, "search", spec::MachineTable(*config));
  if (context.IsVertex()) spec::CheckRental(spec::Destination::kVertex, draft);
  for (const std::string& warning : inputs.Warnings()) Warning(Printable(warning));
  ShowDiagnostics(draft.diagnostics, "the job", /*with_notices=*/false);
  if (spec::HasErrors(draft.diagnostics)) return kExitRefused;
  const Attention following = flags.quiet ? Attention::kFollowQuietly : Attention::kFollow;
  return Launch(context, draft, inputs, flags.detach ? Attention::kLeave : following);
}

// `trainer` is a custom job whose output folder is that of the whole search.
StatusOr<vertex::NasJob> SearchJobOf(const NasFlags& flags, const vertex::CustomJob& trainer,
                                     const std::string& space) {
  vertex::NasJob job;
  job.set_display_name(trainer.display_name());
  *job.mutable_labels() = trainer.labels();
  // Google's client reads the labels of a job that it resumes, so there must be one.
  job.mutable_labels()->insert({"search_space", ""});
  job.mutable_nas_job_spec()->set_search_space_spec(space);
  spec::NasAlgorithm& algorithm = spec::MutableAlgorithmOf(job);
  algorithm.set_multi_trial_algorithm(flags.grid ? spec::NasAlgorithm::GRID_SEARCH
                                                 : spec::NasAlgorithm::REINFORCEMENT_LEARNING);
  algorithm.mutable_metric()->set_metric_id(flags.reward);
  algorithm.mutable_metric()->set_goal(flags.minimize ? spec::NasAlgorithm::MetricSpec::MINIMIZE
                                                      : spec::NasAlgorithm::MetricSpec::MAXIMIZE);
  auto& search = *algorithm.mutable_search_trial_spec();
  search.set_max_trial_count(flags.counts.trials.value_or(kDefaultNasTrials));
  search.set_max_parallel_trial_count(1);
  *search.mutable_search_trial_job_spec() = trainer.job_spec();
  SetOutput(spec::OutputOf(trainer.job_spec()), "nas/search",
            *search.mutable_search_trial_job_spec());
  if (!flags.top) return job;

  auto& train = *algorithm.mutable_train_trial_spec();
  train.set_max_parallel_trial_count(*flags.top);
  train.set_frequency(flags.every.value_or(search.max_trial_count()));
  *train.mutable_train_trial_job_spec() = trainer.job_spec();
  SetOutput(spec::OutputOf(trainer.job_spec()), "nas/train", *train.mutable_train_trial_job_spec());
  ASSIGN_OR_RETURN(const Strings own, TrainerFlags(flags.retrain_flags));
  SetTrainerFlags(own, *train.mutable_train_trial_job_spec());
  return job;
}

StatusOr<int> Search(Context& context, const NasFlags& flags) {
  LaunchFlags launch = flags.launch;
  if (flags.space.empty() || flags.reward.empty() || !IsUtf8(flags.reward))
    return InvalidArgument("A search needs --space MODULE.FUNCTION and --reward NAME.");
  if (!flags.top && (flags.every || !flags.retrain_flags.empty()))
    return InvalidArgument("--retrain-every and --retrain-flag go with --retrain-top N.");
  const std::string source = launch.sources.empty() ? "" : launch.sources[0];
  if (source.empty() ? launch.job.image.empty() && launch.code.module.empty()
                     : !launcher::IsCode(source))
    return InvalidArgument("Give the trainer: a script, a folder, or --image with an entry point.");
  ASSIGN_OR_RETURN(const std::string space, launcher::ExportSearchSpace(flags.space, source));
  ASSIGN_OR_RETURN(launch.trainer_flags, GivenTrainerFlags(context));
  launch.job = JobFlagsOf(flags);
  if (launch.job.name.empty())
    launch.job.name = source.empty() ? "search" : DefaultNameFor(AbsolutePath(source));
  if (!launch.job.output.empty()) launch.job.output = NewFolder(launch.job.output, launch.job.name);
  ASSIGN_OR_RETURN(LaunchPlan plan, PlanLaunch(context, launch, NowNanos()));
  if (spec::HasErrors(plan.draft.diagnostics)) {
    ShowDiagnostics(plan.draft.diagnostics, plan.source, /*with_notices=*/false);
    return kExitRefused;
  }
  ASSIGN_OR_RETURN(vertex::NasJob job, SearchJobOf(flags, plan.draft.job.common, space));
  spec::JobDraft draft{.job = spec::AnyJob::Of(std::move(job)), .secrets = plan.draft.secrets};
  RETURN_IF_ERROR(flags.counts.ApplyTo(draft));
  return CheckAndLaunch(context, flags, draft, plan.inputs);
}

StatusOr<spec::AnyJob> FindNasJob(client::JobClient& jobs, const std::string& reference) {
  ASSIGN_OR_RETURN(const spec::AnyJob job, jobs.Find(reference));
  if (job.nas) return jobs.Whole(job);
  return InvalidArgument("Job {} is not a NAS job.", BaseName(job.common.name()));
}

// A new job like `earlier`, beside it, with its output in a folder of its own.
vertex::NasJob SequelOf(const spec::AnyJob& earlier, const NasFlags& flags, std::string_view ending,
                        std::string_view stage) {
  const vertex::NasJob old = earlier.AsNasJob();
  vertex::NasJob job;
  job.set_name(old.name());
  job.set_display_name(flags.launch.job.name.empty()
                           ? Format("{}-{}", FirstCodePoints(old.display_name(), 100), ending)
                           : flags.launch.job.name);
  *job.mutable_labels() = old.labels();
  if (old.has_encryption_spec()) *job.mutable_encryption_spec() = old.encryption_spec();
  *job.mutable_nas_job_spec() = old.nas_job_spec();
  job.mutable_nas_job_spec()->clear_resume_nas_job_id();
  std::string root = flags.launch.job.output;
  if (const std::string& output = spec::OutputOf(earlier.common.job_spec());
      root.empty() && !output.empty()) {
    root = output.substr(0, output.rfind("/nas/"));
    if (Split(root, '/').size() > 3) root = ParentOf(root);
  }
  if (root.empty()) return job;
  const std::string folder = NewFolder(root, job.display_name());
  spec::NasAlgorithm& algorithm = spec::MutableAlgorithmOf(job);
  SetOutput(folder, stage, *algorithm.mutable_search_trial_spec()->mutable_search_trial_job_spec());
  if (algorithm.has_train_trial_spec()) {
    SetOutput(folder, "nas/train",
              *algorithm.mutable_train_trial_spec()->mutable_train_trial_job_spec());
  }
  return job;
}

StatusOr<int> LaunchSequel(Context& context, const NasFlags& flags, vertex::NasJob job) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  ASSIGN_OR_RETURN(const Strings own, GivenTrainerFlags(context));
  spec::JobDraft draft{.job = spec::AnyJob::Of(std::move(job))};
  SetTrainerFlags(own, *draft.job.common.mutable_job_spec());
  JobFlags changes = JobFlagsOf(flags);
  if (!changes.assignments.empty()) {
    return InvalidArgument(
        "--set needs a file. Make one with `shunter jobs describe --export`, and run that.");
  }
  changes.output.clear();
  changes.tune = flags.counts;
  RETURN_IF_ERROR(changes.ApplyTo(draft, spec::MachineTable(*config)));
  launcher::Inputs inputs("");
  if (context.IsVertex()) {
    launcher::WarnOfLimits(draft.job, inputs);
    RETURN_IF_ERROR(launcher::CarryLaunchToVertex(draft.job, inputs));
  }
  return CheckAndLaunch(context, flags, draft, inputs);
}

StatusOr<Strings> TrialsToRetrain(const NasFlags& flags, const client::Search& search) {
  if (flags.top && !flags.trial_ids.empty())
    return InvalidArgument("Give --top or --trial, not both.");
  Strings ids;
  if (!flags.trial_ids.empty()) {
    for (const std::string& id : Split(Join(flags.trial_ids, ","), ',')) {
      if (std::ranges::count(search.trials, ids.emplace_back(Trim(id)), &vertex::Trial::id) == 0)
        return InvalidArgument("The job has no trial {}. `shunter trials` lists them.", Quoted(id));
    }
    return ids;
  }
  for (const size_t i : spec::BestFirst(search.spec, search.trials)) {
    if (std::ssize(ids) < flags.top.value_or(1) &&
        spec::IsWithinLimits(search.spec, search.trials[i].final_measurement()))
      ids.push_back(search.trials[i].id());
  }
  if (!ids.empty()) return ids;
  return FailedPrecondition("No trial of the job has succeeded{}. --trial retrains any.",
                            search.spec.metrics_size() > 1 ? " within its limits" : "");
}

StatusOr<int> Retrain(Context& context, const NasFlags& flags) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const spec::AnyJob earlier, FindNasJob(jobs, flags.job));
  RETURN_IF_ERROR(ApproveCopyOf(context, earlier));
  ASSIGN_OR_RETURN(const Strings ids, TrialsToRetrain(flags, client::SearchOf(earlier)));
  const std::string& folder = spec::OutputOf(earlier.common.job_spec());
  if (folder.empty()) {
    return FailedPrecondition(
        "The job has no baseOutputDirectory, by which the retrain flags would name it.");
  }
  vertex::NasJob job = SequelOf(earlier, flags, "retrain", "nas/train");
  spec::NasAlgorithm& algorithm = spec::MutableAlgorithmOf(job);
  algorithm.clear_train_trial_spec();
  auto& stage = *algorithm.mutable_search_trial_spec();
  stage.set_max_trial_count(std::ssize(ids));
  stage.set_max_parallel_trial_count(std::ssize(ids));
  stage.set_max_failed_trial_count(std::ssize(ids));
  vertex::CustomJobSpec& trainer = *stage.mutable_search_trial_job_spec();
  SetTrainerFlags({Format("{}={}", spec::kRetrainFolderFlag, folder),
                   Format("{}={}", spec::kRetrainTrialsFlag, Join(ids, ","))},
                  trainer);
  for (vertex::WorkerPoolSpec& pool : *trainer.mutable_worker_pool_specs()) {
    if (spec::RunsCode(pool)) spec::RemoveVariable(pool, spec::kLimitsVariable);
  }
  Notice(Format("Retraining {} of job {}, in this order: {}", Counted(std::ssize(ids), "trial"),
                BaseName(earlier.common.name()), Join(ids, ", ")));
  return LaunchSequel(context, flags, std::move(job));
}

StatusOr<int> ResumeSearch(Context& context, const NasFlags& flags) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const spec::AnyJob earlier, FindNasJob(jobs, flags.job));
  RETURN_IF_ERROR(ApproveCopyOf(context, earlier));
  vertex::NasJob job = SequelOf(earlier, flags, "resumed", "nas/search");
  // Vertex wants these left out.
  job.mutable_nas_job_spec()->set_resume_nas_job_id(BaseName(earlier.common.name()));
  job.mutable_nas_job_spec()->clear_search_space_spec();
  spec::NasAlgorithm& algorithm = spec::MutableAlgorithmOf(job);
  algorithm.clear_metric();
  algorithm.clear_multi_trial_algorithm();
  // A second stage that came at the end still does.
  if (flags.counts.trials && algorithm.has_train_trial_spec() &&
      algorithm.train_trial_spec().frequency() == algorithm.search_trial_spec().max_trial_count())
    algorithm.mutable_train_trial_spec()->set_frequency(*flags.counts.trials);
  return LaunchSequel(context, flags, std::move(job));
}

void DeclareSearchLimits(const Command& command, NasFlags& flags) {
  command.Add("--limit", flags.limits, "The most that a metric may be, as in model_flops=3e8",
              "METRIC=MOST");
  command.Add("--trials", flags.counts.trials, 1, "How many architectures to train");
  command.Add("--max-failed", flags.counts.max_failed, 0,
              "Fail the job once so many trials have failed");
  command.Add("--seed", flags.counts.seed, "Makes the search repeatable", "N");
}

void DeclareSearch(const Command& command, NasFlags& flags) {
  command.Optional("SOURCE", flags.launch.sources,
                   "The trainer, a script or a folder; its own flags follow --, as NAME=VALUE");
  command.Add("--space", flags.space, "What returns the PyGlove space, or its .json file",
              "MODULE.FUNCTION");
  command.Add("--reward", flags.reward, "The metric to make large", "NAME");
  command.Add("--minimize", flags.minimize, "Make it small instead");
  command.Add("--grid", flags.grid, "Try every architecture in order");
  DeclareSearchLimits(command, flags);
  const Command second = command.InSection("Second stage");
  second.Add("--retrain-top", flags.top, 1, "Train the best so many again");
  second.Add("--retrain-every", flags.every, 1, "After every so many trials, not only at the end");
  second.Add("--retrain-flag", flags.retrain_flags, "A flag of the trainer that differs then",
             "NAME=VALUE");
  flags.launch.DeclareFilesOn(command.InSection("Code and files"));
}

}  // namespace

void AddNasCommands(const Command& top) {
  constexpr const char* kJobHelp = "A NAS job's id, resource name or display name";
  const Command group = top.Subcommand("nas", "Search for a neural architecture");
  AddNasLocalCommand(group);
  auto flags = std::make_shared<NasFlags>();
  const auto add = [&](const std::string& name, const std::string& help, auto run) {
    Command command = group.Subcommand(name, help);
    command.Add("--parallel", flags->counts.parallel, 1, "How many trials to run at once");
    command.Add("-d,--detach", flags->detach, "Print the job's name and return");
    command.Add("-q,--quiet", flags->quiet, "Leave out what the trials print");
    flags->launch.job.DeclareUntunedOn(command.InSection("Each trial"));
    command.Runs([flags, run](Context& context) { return run(context, *flags); });
    return command;
  };
  DeclareSearch(add("search", "Search a PyGlove space for the best architecture", Search), *flags);

  const Command retrain = add("retrain", "Train a search's best architectures again", Retrain);
  retrain.Add("JOB", flags->job, kJobHelp);
  retrain.Add("--top", flags->top, 1, "How many of the best (default 1)");
  retrain.Add("--trial", flags->trial_ids, "These trials instead, as in 12,40", "ID,...");

  const Command resume =
      add("resume", "Go on from the trials of a search that has ended", ResumeSearch);
  resume.Add("JOB", flags->job, kJobHelp);
  DeclareSearchLimits(resume, *flags);
}

}  // namespace shunter::cli
