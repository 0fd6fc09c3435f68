#include "cli/commands/commands.h"
#include "cli/launch/drafts.h"
#include "cli/launch/launch.h"
#include "cli/launch/launch_plan.h"
#include "cli/pipeline/pipeline_launch.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

struct RunFlags {
  LaunchFlags launch;
  PipelineFlags pipeline;
  bool quiet = false;
  bool attach = false;
};

const std::string& OutputOfPlan(const LaunchPlan& plan) {
  return spec::OutputOf(plan.draft.job.common.job_spec());
}

StatusOr<bool> HoldsObjects(Context& context, const std::string& folder) {
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  const StatusOr<resource::ObjectUri> uri = resource::ParseObjectUri(JoinPath(folder, ""));
  bool found = false;
  const auto note = [&](const client::ObjectSummary& /*object*/) {
    found = true;
    return OkStatus();
  };
  if (uri.ok())
    client::StorageClient(connection)
        .List(uri->bucket, {.prefix = uri->object, .limit = 1}, note)
        .IgnoreError();
  return found;
}

// A loop in a shell submits many jobs in a second, and each must have a folder of its own.
StatusOr<LaunchPlan> PlanInFreshFolder(Context& context, const LaunchFlags& flags) {
  Nanos now = NowNanos();
  ASSIGN_OR_RETURN(LaunchPlan plan, PlanLaunch(context, flags, now));
  if (!flags.recipe || !flags.recipe->needs_fresh_folder || context.Flags().dry_run ||
      spec::HasErrors(plan.draft.diagnostics))
    return plan;
  for (std::string taken; taken != OutputOfPlan(plan);) {
    ASSIGN_OR_RETURN(const bool is_taken, HoldsObjects(context, OutputOfPlan(plan)));
    if (!is_taken) break;
    taken = OutputOfPlan(plan);
    ASSIGN_OR_RETURN(plan, PlanLaunch(context, flags, now += kSecond));
  }
  return plan;
}

StatusOr<int> RunJob(Context& context, const RunFlags& flags, Attention attention) {
  ASSIGN_OR_RETURN(LaunchPlan plan, PlanInFreshFolder(context, flags.launch));
  for (const std::string& warning : plan.inputs.Warnings()) Warning(Printable(warning));
  ShowDiagnostics(plan.draft.diagnostics, plan.source, /*with_notices=*/false);
  if (spec::HasErrors(plan.draft.diagnostics)) return kExitRefused;
  if (spec::LacksCode(plan.draft.job)) {
    return InvalidArgument(
        "{0} names no packageUris and pythonModule. Give its code, as in `shunter run trainer/ "
        "--config {0}`.",
        plan.source);
  }
  if (flags.attach) attention = Attention::kAttach;
  return Launch(context, plan.draft, plan.inputs, attention);
}

StatusOr<int> Run(Context& context, const RunFlags& flags, const Strings& given,
                  Attention attention) {
  if (flags.quiet) attention = Attention::kFollowQuietly;
  const Strings& sources = flags.launch.sources;
  if (auto file = sources.size() == 1 ? ReadIfPipeline(sources[0]) : std::nullopt) {
    RETURN_IF_ERROR(CheckFlagsSuitPipeline(given));
    return LaunchPipeline(context, *std::move(file), flags.launch, flags.pipeline, attention);
  }
  if (!flags.launch.recipe) RETURN_IF_ERROR(CheckFlagsSuitJob(given));
  return RunJob(context, flags, attention);
}

void Add(const Command& command, const std::optional<launcher::Recipe>& recipe,
         Attention attention) {
  auto flags = std::make_shared<RunFlags>();
  if (attention != Attention::kLeave) {
    command.Add("-q,--quiet", flags->quiet, "Leave out what the replicas print");
    command.Add("--attach", flags->attach, "Give it this terminal, so that breakpoint() works");
  }
  flags->launch.recipe = recipe;
  // A recipe makes a job, and may have flags of the same names.
  if (!recipe) flags->pipeline.DeclareOn(command, /*for_run=*/true);
  const Status declared = flags->launch.DeclareOn(command);
  command.RunsWithGiven(
      [flags, attention, declared](Context& context, const Strings& given) -> StatusOr<int> {
        RETURN_IF_ERROR(declared);
        return Run(context, *flags, given, attention);
      });
}

}  // namespace

void AddRunCommands(const Command& top, const std::optional<launcher::Recipe>& recipe) {
  Add(top.Subcommand("run",
                     "Run a job file, a pipeline, a script, a folder or a command, and follow it"),
      recipe, Attention::kFollow);
  Add(top.Subcommand("submit", "As run, but print the job's name and return"), recipe,
      Attention::kLeave);
}

}  // namespace shunter::cli
