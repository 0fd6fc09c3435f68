#include "cli/commands/nas_local.h"

#include <unistd.h>

#include "api/resource/fields.h"
#include "api/spec/dna_spec.h"
#include "base/crypto.h"
#include "base/process.h"
#include "cli/context.h"
#include "cli/flags/trainer_flags.h"
#include "cli/terminal.h"
#include "cli/views/trial_table.h"
#include "client/launcher/image.h"
#include "client/launcher/search_space.h"
#include "node/sandbox/sandbox.h"
#include "services/tuning/reports.h"
#include "services/tuning/trial_job.h"

namespace shunter::cli {
namespace {

// Where Google's client shows them to an image.
constexpr const char* kDataFolder = "/test_data";
constexpr const char* kImageOutputFolder = "/tmp/nas_job_output";
constexpr const char* kMetricFile = "/output.metrics";

struct LocalFlags {
  Strings scripts;
  std::string image;
  std::string engine;
  std::string space;
  std::string reward;
  std::string data;
  std::string output = "nas_output";
  std::optional<int64_t> seed;
};

Status CheckLocalFlags(const LocalFlags& flags) {
  if (flags.scripts.size() + (flags.image.empty() ? 0 : 1) != 1)
    return InvalidArgument("Give the trainer: one script, or --image.");
  if (flags.space.empty()) return InvalidArgument("Name the space with --space MODULE.FUNCTION.");
  if (!flags.scripts.empty() && (!Exists(flags.scripts[0]) || IsFolder(flags.scripts[0])))
    return InvalidArgument("There is no script {}.", Quoted(flags.scripts[0]));
  if (!flags.data.empty() && !IsFolder(flags.data))
    return InvalidArgument("--data-dir is {}, which is not a folder.", Quoted(flags.data));
  if (Contains(flags.output, "://"))
    return InvalidArgument("--output-dir is a folder on this machine, not {}.", flags.output);
  if (const std::string why = tuning::WhyNotWritable(AbsolutePath(flags.output)); !why.empty())
    return InvalidArgument("Cannot write to --output-dir {}: {}", Quoted(flags.output), why);
  return OkStatus();
}

StatusOr<Strings> ImageCommand(const LocalFlags& flags, const StringMap& variables) {
  RETURN_IF_ERROR(launcher::CheckImageName(flags.image));
  ASSIGN_OR_RETURN(const std::string engine, launcher::FindEngine(flags.engine));
  Strings command = {engine, "run", "--rm", "--ipc=host"};
  for (const auto& [inside, outside] :
       StringMap{{kDataFolder, flags.data}, {kImageOutputFolder, flags.output}}) {
    if (outside.empty()) continue;
    const std::string folder = AbsolutePath(outside);
    if (Contains(folder, ":"))
      return InvalidArgument("{} cannot mount {}, whose name has a colon.", engine, Quoted(folder));
    command.push_back(Format("--volume={}:{}", folder, inside));
  }
  for (const auto& [name, value] : variables) command.push_back(Format("--env={}={}", name, value));
  command.push_back(flags.image);
  return command;
}

StatusOr<Strings> ScriptCommand(const LocalFlags& flags, const StateFolder& state) {
  Strings command = {"python3", AbsolutePath(flags.scripts[0])};
  if (flags.data.empty()) return command;
  RETURN_IF_ERROR(MakeFolders(state.Buckets()));
  const node::IsolationProbe probe = node::ProbeIsolation(state.Buckets());
  if (probe.isolation == node::Isolation::kNone) {
    return FailedPrecondition(
        "A script sees --data-dir at {} through bubblewrap, and {}. Pass it the folder's own path "
        "instead.",
        kDataFolder, probe.obstacle);
  }
  Strings words = node::InSandbox({.buckets_folder = state.Buckets()}, command);
  words.insert(std::ranges::find(words, "--"), {"--bind", AbsolutePath(flags.data), kDataFolder});
  return words;
}

// As a search would take it.
StatusOr<vertex::Measurement> ResultOf(const LocalFlags& flags) {
  vertex::StudySpec study;
  if (!flags.reward.empty()) study.add_metrics()->set_metric_id(flags.reward);
  const std::string text = ReadFile(flags.output + kMetricFile).value_or("");
  TrialReports reports;
  tuning::Absorb({.text = text, .others = tuning::OtherMetrics::kKeep}, study, reports);
  vertex::Measurement result = tuning::LatestOfEach(study, reports);
  result.clear_elapsed_duration();
  const std::string fault =
      flags.reward.empty()
          ? ""
          : tuning::WhyNoResult(study, reports, result, tuning::UnreadableLine(text));
  if (!fault.empty()) return FailedPrecondition("The trial has no reward. {}", fault);
  return result;
}

Status ShowResult(const Context& context, const LocalFlags& flags, const std::string& params) {
  ASSIGN_OR_RETURN(const vertex::Measurement result, ResultOf(flags));
  if (context.Flags().json) {
    return Print(
        DumpJson({{"parameters", params},
                  {"finalMeasurement", ParseJsonObject(resource::ToJson(result)).value_or(Json())}},
                 2));
  }
  Notice(Printable(Format("The trial succeeded{}. Its output is in {}",
                          result.metrics().empty() ? "" : ", with " + DescribeMetrics(result),
                          flags.output)));
  return OkStatus();
}

StatusOr<int> RunLocally(Context& context, const LocalFlags& flags) {
  RETURN_IF_ERROR(CheckLocalFlags(flags));
  ASSIGN_OR_RETURN(const Strings arguments,
                   TrainerFlags(context.Flags().command.value_or(Strings())));
  const bool in_image = flags.scripts.empty();
  ASSIGN_OR_RETURN(const std::string json,
                   launcher::ExportSearchSpace(flags.space, in_image ? "." : flags.scripts[0]));
  ASSIGN_OR_RETURN(const search::Space space, spec::ReadDnaSpec(json));
  search::Random random(flags.seed ? *flags.seed : RandomNumber(), 0);
  const std::string params =
      spec::NasParamsOf(spec::ParametersOf(space, search::DrawPoint(space, random)));

  const std::string job_dir = in_image ? kImageOutputFolder : AbsolutePath(flags.output);
  StringMap variables = {{"CLOUD_ML_TRIAL_ID", "1"},
                         {"CLOUD_ML_HP_METRIC_FILE", job_dir + kMetricFile},
                         {"PYTHONUNBUFFERED", "1"}};
  if (!flags.reward.empty()) variables["CLOUD_ML_HP_METRIC_TAG"] = flags.reward;
  ASSIGN_OR_RETURN(Strings command, in_image ? ImageCommand(flags, variables)
                                             : ScriptCommand(flags, context.State()));
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.insert(command.end(), {"--nas_params_str=" + params, "--job-dir=" + job_dir});
  if (context.Flags().dry_run) {
    RETURN_IF_ERROR(Print(ShellCommand(command)));
    return kExitSuccess;
  }

  RETURN_IF_ERROR(MakeFolders(AbsolutePath(flags.output), 0777));
  RETURN_IF_ERROR(RemoveTree(flags.output + kMetricFile));
  Notice(Printable("Training " + params));
  variables.merge(CurrentEnvironment());
  const int out = context.Flags().json ? STDERR_FILENO : STDOUT_FILENO;
  ASSIGN_OR_RETURN(
      const pid_t pid,
      Spawn({.command = command, .environment = variables, .fds = {-1, out, STDERR_FILENO}}));
  if (const int status = WaitForExit(pid); status != 0)
    return Aborted("The trainer exited with status {}.", status);
  RETURN_IF_ERROR(ShowResult(context, flags, params));
  return kExitSuccess;
}

}  // namespace

void AddNasLocalCommand(const Command& group) {
  const Command command =
      group.Subcommand("local", "Train one sampled architecture here, with no service");
  auto flags = std::make_shared<LocalFlags>();
  command.Optional("SCRIPT", flags->scripts, "The trainer; its own flags follow --, as NAME=VALUE");
  command.Add("--image", flags->image, "An image whose entry point is the trainer", "IMAGE");
  command.Add("--engine", flags->engine, "What runs the image", "podman|docker");
  command.Add("--space", flags->space, "What returns the PyGlove space, or its .json file",
              "MODULE.FUNCTION");
  command.Add("--reward", flags->reward, "A metric that the trainer must report", "NAME");
  command.Add("--data-dir", flags->data, "A folder to show at /test_data", "DIR");
  command.Add("--output-dir", flags->output, "The trainer's --job-dir (default nas_output)", "DIR");
  command.Add("--seed", flags->seed, 0, "Samples the same architecture again");
  command.Runs([flags](Context& context) { return RunLocally(context, *flags); });
}

}  // namespace shunter::cli
