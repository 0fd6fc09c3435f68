#include "executor/slurm/slurm_engine.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/process.h"
#include "executor/slurm/image_files.h"
#include "node/agent/claims.h"

namespace shunter::executor {
namespace {

using supervisor::Exit;

// What a part of a batch job is doing.
struct Part {
  std::string id;
  std::string state;
  std::string reason;
  std::string nodes;
};
using PartsByName = std::map<std::string, std::vector<Part>, std::less<>>;

// Jobs inherit this, and the rest of the service's shell would not be there on Vertex. If the
// service is itself in an allocation, that one's variables would also resize every step.
StringMap SlurmEnvironment(const EngineContext& context) {
  StringMap environment = CurrentEnvironment();
  std::erase_if(environment, [](const auto& variable) {
    return std::ranges::none_of(
        std::array{"PATH", "HOME", "USER", "LOGNAME", "LD_LIBRARY_PATH", "SLURM_JWT",
                   "SBATCH_ACCOUNT", "SBATCH_QOS", "SBATCH_RESERVATION", "APPTAINER_*", "ENROOT_*"},
        [&](std::string_view pattern) { return MatchesWildcard(variable.first, pattern); });
  });
  environment.insert(context.begin(), context.end());
  return environment;
}

// Lines of "NAME|ID|STATE|REASON|NODES".
void AddParts(const Strings& lines, PartsByName& parts) {
  for (const std::string& line : lines) {
    const Strings fields = Split(line, '|');
    if (fields.size() != 5) continue;
    // sacct says "CANCELLED by 1000".
    parts[fields[0]].push_back({.id = std::string(Cut(fields[1], "+").first),
                                .state = std::string(Cut(fields[2], " ").first),
                                .reason = fields[3],
                                .nodes = fields[4]});
  }
}

// Those that explain the others come first.
constexpr auto kEndStates =
    std::to_array<std::string_view>({"PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT", "DEADLINE",
                                     "OUT_OF_MEMORY", "CANCELLED", "FAILED", "COMPLETED"});

Exit ExplainEnd(const node::AttemptSpec& spec, const Part& part) {
  const std::string job = "Slurm job " + part.id;
  if (part.state == "PREEMPTED") return Preempted(job + " gave way to another.");
  if (part.state == "TIMEOUT") return Preempted(job + " reached its time limit.");
  if (part.state == "OUT_OF_MEMORY") {
    // The state is the whole job's, and does not say which replica it was.
    if (spec.gang.replicas.size() == 1) return {.cause = Exit::Cause::kOutOfMemory};
    return Lost(job + " ended in the state OUT_OF_MEMORY.");
  }
  if (part.state == "NODE_FAIL" || part.state == "BOOT_FAIL")
    return Lost(Format("A node of {} failed.", job));
  if (part.state == "CANCELLED" || part.state == "DEADLINE")
    return Refused(job + " was cancelled from outside shunter.");
  const node::AttemptFolder folder = spec.Folder();
  const bool wrote = std::ranges::count(ListFolder(folder.Path()).value_or(Strings()),
                                        BaseName(folder.Errors())) > 0;
  const std::string said = LastWords(ReadFile(folder.Errors()).value_or(""));
  if (node::ClaimedReplicas(folder).value_or(Strings()).size() == spec.gang.replicas.size())
    return Lost(std::string(Trim(Format("{} ended before it did. {}", job, said))));
  if (Exists(folder.Secret())) {
    return Refused(Format(
        "{} could not start its replicas. Its nodes need curl, and a way to the service. See "
        "`errors` in the folder slurm.scratch of {}.",
        job, part.nodes));
  }
  if (wrote) return Refused(Format("{} could not start its replicas. {}", job, said));
  return Refused(Format(
      "{} wrote nothing to {}, so the nodes probably do not have that folder. Set `shared` in the "
      "configuration to one that they have, or slurm.scratch if there is none.",
      job, ParentOf(spec.path)));
}

// COMPLETING hides the reason until every process has gone.
bool MayBeSignalled(const Part& part) {
  constexpr auto kStates = std::to_array<std::string_view>(
      {"COMPLETING", "PREEMPTED", "NODE_FAIL", "TIMEOUT", "DEADLINE", "CANCELLED"});
  return std::ranges::count(kStates, part.state) > 0;
}

EngineStatus EngineStatusOf(const node::AttemptSpec& spec, const std::vector<Part>& parts) {
  if (parts.empty()) return {.whole = Lost("Slurm no longer knows its job.")};
  const bool signalled = std::ranges::any_of(parts, MayBeSignalled);
  const auto rank = [](const Part& part) { return std::ranges::find(kEndStates, part.state); };
  if (std::ranges::none_of(parts,
                           [&](const Part& part) { return rank(part) == kEndStates.end(); })) {
    return {.placed = true,
            .whole = ExplainEnd(spec, std::ranges::min(parts, {}, rank)),
            .signalled = signalled};
  }
  std::set<std::string> reasons;
  Strings nodes;
  for (const Part& part : parts) {
    if (part.state == "PENDING" && part.reason != "None") reasons.insert(part.reason);
    if (part.state != "PENDING") nodes.push_back(part.nodes);
  }
  if (!nodes.empty()) {
    return {.news = Format("Slurm job {} has {}.", parts.front().id, Join(nodes, ", ")),
            .placed = true,
            .signalled = signalled};
  }
  if (reasons.empty()) return {};
  return {.news = Format("Slurm job {} is pending: {}.", parts.front().id,
                         Join({reasons.begin(), reasons.end()}, ", "))};
}

// pyxis parts its mounts at these, and has no way to escape them.
Status CheckPyxisCanMount(const node::AttemptSpec& spec) {
  for (const node::Bind& bind : spec.binds) {
    if (bind.source.find_first_of(":,") == std::string::npos) continue;
    return FailedPrecondition(
        "pyxis cannot mount {}, since its path has a colon or a comma. Set `shared` in the "
        "configuration to a folder that has neither, or slurm.images to apptainer.",
        bind.source);
  }
  return OkStatus();
}

}  // namespace

EngineContext SlurmEngine::CurrentContext() {
  return ContextOfVariables({"SLURM_CONF*", "SLURM_CLUSTERS"});
}

SlurmEngine::SlurmEngine(Options options, const EngineContext& context)
    : options_(std::move(options)), environment_(SlurmEnvironment(context)) {}

Status SlurmEngine::CheckSetup() {
  for (const char* program : {"sbatch", "scancel", "sinfo", "squeue"}) {
    if (!IsInstalled(program))
      return FailedPrecondition("{} is not on PATH. Run the service on a login node.", program);
  }
  return OkStatus();
}

StatusOr<std::string> SlurmEngine::Describe() {
  ASSIGN_OR_RETURN(const std::vector<SlurmNode> nodes, Nodes());
  std::set<std::string> names;
  std::set<std::string> partitions;
  for (const SlurmNode& node : nodes) {
    names.insert(node.name);
    partitions.insert(node.partition);
  }
  const StatusOr<std::string> images = ImageProgram();
  const std::string runtime = images.value_or("").empty() ? "pyxis" : *images;
  return Format("Slurm, {} in {}; {}", Counted(std::ssize(names), "node"),
                Join({partitions.begin(), partitions.end()}, ", "),
                images.ok() ? "images run with " + runtime : "no Apptainer or pyxis for images");
}

void SlurmEngine::Adapt(node::AttemptSpec& spec) const {
  spec.addressing = node::Addressing::kNodeAddress;
  spec.ignores_image_folder = true;
}

StatusOr<ToolResult> SlurmEngine::Call(Strings command) {
  CountCall();
  ASSIGN_OR_RETURN(ToolResult result,
                   RunTool({.command = std::move(command), .environment = environment_}));
  if (result.Mentions({"unable to contact slurm controller", "socket timed out",
                       "zero bytes were transmitted", "connection refused", "connection reset",
                       "in standby mode", "munge", "temporarily unavailable",
                       "communication connection failure"})) {
    if (result.exit_code != 0 || result.output.empty())
      return Unavailable("{}", result.Complaint());
  }
  return result;
}

StatusOr<Strings> SlurmEngine::Ask(Strings command) {
  ASSIGN_OR_RETURN(const ToolResult result, Call(std::move(command)));
  if (result.exit_code != 0) return FailedPrecondition("{}", result.Complaint());
  return result.Lines();
}

StatusOr<std::vector<SlurmNode>> SlurmEngine::Nodes() {
  const MutexLock lock(nodes_mutex_);
  if (NowNanos() - nodes_time_ < 5 * kMinute) return nodes_;
  ASSIGN_OR_RETURN(const Strings lines,
                   Ask({"sinfo", "--noheader", "--Node", Format("--format={}", kSinfoFormat)}));
  nodes_ = ParseNodes(lines);
  if (nodes_.empty()) return FailedPrecondition("sinfo lists no nodes.");
  nodes_time_ = NowNanos();
  return nodes_;
}

StatusOr<std::string> SlurmEngine::ImageProgram() {
  if (options_.images == "pyxis") return "";
  // Where both are there pyxis is the site's own way.
  if (options_.images.empty()) {
    const StatusOr<ToolResult> help = RunTool({.command = {"srun", "--help"}});
    if (help.ok() && Contains(help->output, "--container-image")) return "";
  }
  for (const char* program : {"apptainer", "singularity"}) {
    if (IsInstalled(program)) return program;
  }
  return FailedPrecondition(
      "An image needs Apptainer on PATH, or pyxis in srun, and there is neither. Load Apptainer's "
      "module before `shunter serve`, or set the image to \"host\".");
}

StatusOr<SlurmImages> SlurmEngine::PrepareImages(const node::AttemptSpec& spec,
                                                 const Submission& submission) {
  SlurmImages images;
  for (const node::Group& group : spec.Groups()) {
    const std::string& image = group.like->image;
    if (image.empty() || images.files.contains(image)) continue;
    if (!options_.scratch.empty()) {
      return FailedPrecondition(
          "With slurm.scratch a job runs on the nodes' own software, and this one has the image "
          "{}. Set the image to \"host\", or set `shared` in the configuration instead.",
          image);
    }
    if (images.files.empty()) {
      ASSIGN_OR_RETURN(images.program, ImageProgram());
    }
    if (images.program.empty()) RETURN_IF_ERROR(CheckPyxisCanMount(spec));
    ASSIGN_OR_RETURN(images.files[image],
                     images.program.empty()
                         ? PyxisImageOf(image)
                         : ImageFileOf(images.program, image, options_.images_folder, submission));
  }
  return images;
}

Status SlurmEngine::Submit(const node::AttemptSpec& spec, const Submission& submission) {
  if (submission.repeated) {
    if (!node::ClaimedReplicas(spec.Folder()).value_or(Strings()).empty()) return OkStatus();
    ASSIGN_OR_RETURN(const Strings found, Ask({"squeue", "--me", "--noheader", "--states=all",
                                               "--format=%i", "--name=" + SlurmJobName(spec)}));
    if (!found.empty()) return OkStatus();
  }
  ASSIGN_OR_RETURN(const SlurmImages images, PrepareImages(spec, submission));
  const MutexLock turn(sbatch_mutex_);
  if (submission.abandoned()) return absl::CancelledError("The job was stopped.");
  ASSIGN_OR_RETURN(const std::vector<SlurmNode> nodes, Nodes());
  ASSIGN_OR_RETURN(const Allocation allocation, PlanAllocation(spec, nodes, options_.partition));
  for (const std::string& notice : allocation.notices) submission.warn(notice);

  std::optional<RemoteNodes> remote;
  if (!options_.scratch.empty()) {
    ASSIGN_OR_RETURN(node::RemoteLaunch launch, node::RemoteLaunchOf(spec));
    remote = {.scratch = options_.scratch, .launch = std::move(launch)};
  }
  Strings command = SbatchCommand(spec, allocation, options_.options, remote);
  command.push_back(spec.path + "/job.sh");
  RETURN_IF_ERROR(WriteFile(command.back(), BatchScript(spec, allocation, images, remote), 0700));
  ASSIGN_OR_RETURN(const ToolResult result, Call(command));
  if (result.exit_code == 0) {
    submission.inform(Format("Submitted as Slurm job {}.", Trim(Cut(result.output, ";").first)));
    return OkStatus();
  }
  if (result.Mentions({"maxsubmit", "grpsubmit", "temporarily unable to accept"}))
    return absl::ResourceExhaustedError(result.Complaint());
  return FailedPrecondition("Slurm refuses the job. {}\nCommand: {}", result.Complaint(),
                            ShellCommand(command));
}

StatusOr<std::vector<EngineStatus>> SlurmEngine::Survey(
    std::span<const node::AttemptSpec* const> specs) {
  ASSIGN_OR_RETURN(const Strings lines, Ask({"squeue", "--me", "--noheader", "--all",
                                             "--states=all", "--format=%j|%i|%T|%r|%N"}));
  PartsByName parts;
  AddParts(lines, parts);
  Strings forgotten;
  for (const node::AttemptSpec* spec : specs) {
    if (!parts.contains(SlurmJobName(*spec))) forgotten.push_back(SlurmJobName(*spec));
  }
  // The controller forgets a job minutes after its end. Not every site keeps accounts.
  if (!forgotten.empty()) {
    PartsByName past;
    AddParts(Ask({"sacct", "--noheader", "--allocations", "--parsable2", "--starttime=now-30days",
                  "--name=" + Join(forgotten, ","), "--format=JobName,JobID,State,Reason,NodeList"})
                 .value_or(Strings()),
             past);
    // Accounts can say for ever that a job runs which the controller has lost.
    std::erase_if(past, [](const auto& job) {
      return std::ranges::any_of(job.second, [](const Part& part) {
        return std::ranges::count(kEndStates, part.state) == 0;
      });
    });
    parts.merge(past);
  }
  std::vector<EngineStatus> engine_statuses;
  for (const node::AttemptSpec* spec : specs)
    engine_statuses.push_back(EngineStatusOf(*spec, parts[SlurmJobName(*spec)]));
  return engine_statuses;
}

Status SlurmEngine::Release(const node::AttemptSpec& spec) {
  // A job whose replicas have ended is about to end by itself, and is then accounted as completed.
  const node::AttemptFolder folder = spec.Folder();
  const bool ends_by_itself = ListFolder(folder.Verdicts()).value_or(Strings()).empty();
  for (const Nanos deadline = NowNanos() + (3 * kSecond); ends_by_itself && NowNanos() < deadline;
       SleepFor(20 * kMillisecond)) {
    if (std::ranges::count(ListFolder(spec.path).value_or(Strings()), BaseName(DoneMarkOf(spec))) >
        0) {
      return OkStatus();
    }
  }
  ASSIGN_OR_RETURN(const ToolResult result,
                   Call({"scancel", "--quiet", "--name=" + SlurmJobName(spec)}));
  if (result.exit_code == 0) return OkStatus();
  return FailedPrecondition("Slurm cannot cancel the job. {}", result.Complaint());
}

}  // namespace shunter::executor
