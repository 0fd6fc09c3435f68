#include "node/agent/replica_launch.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/encoding.h"
#include "base/json.h"
#include "base/process.h"
#include "base/secrets.h"
#include "node/agent/image_digest.h"
#include "node/colon_free_path.h"
#include "node/confinement/confined_root.h"
#include "node/gpus/gpu_variables.h"
#include "node/python/python_environment.h"
#include "node/python/task_python.h"
#include "node/replica_files.h"
#include "node/serving/serve.h"
#include "node/supervisor/command_terminal.h"
#include "node/supervisor/log_file.h"
#include "node/supervisor/reduction_watch.h"
#include "node/supervisor/stop_rules.h"
#include "node/supervisor/supervisor.h"
#include "node/trust/trust_library.h"
#include "reduce/library/nccl_findings.h"

namespace shunter::node {

namespace {

using supervisor::ReplicaStatus;

// Also chooses the working folder.
void PlanWorkingFiles(const AttemptSpec& spec, const Replica& replica, const Placement& placement,
                      supervisor::ReplicaPlan& plan) {
  const Gang& gang = spec.gang;
  // Where the replica sees the real folder it is that, which takes hard links.
  const std::string buckets = plan.in_image || placement.confined ? "/gcs" : spec.buckets_folder;
  supervisor::WorkingFilesPlan& files = plan.files;
  files = {.attempt = spec.Id(),
           .own_folder = Format("{}/{}", gang.work_folder, replica.name),
           .kept_folder = Format("{}/{}/{}", buckets, gang.kept_folder, replica.name)};
  const bool has_code = !replica.python.packages.empty();
  const std::string& asked = replica.working_folder;
  if (replica.serves_others) {
    plan.working_folder = "/";
  } else if (asked.empty() ||
             (plan.in_image && has_code && (asked == "/" || access(asked.c_str(), W_OK) != 0))) {
    plan.working_folder = files.folder = files.own_folder;
  } else if (!plan.in_image) {
    // The folder is the user's, so what the replica writes there stays there.
    if (has_code) files.folder = files.own_folder;
  } else if (!(asked + "/").starts_with("/gcs/")) {
    files.folder = asked;
    files.start_time = supervisor::FileClockNow();
    files.home_folder = Lookup(replica.environment, "HOME");
    for (const Bind& bind : spec.binds) files.skipped.push_back(bind.target);
    for (const Share& share : gang.shares) files.skipped.push_back(share.target);
    // An image that names no working folder starts in its root, beside these.
    for (const char* system :
         {"/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib32", "/lib64", "/libx32", "/opt",
          "/proc", "/root", "/run", "/sbin", "/sys", "/tmp", "/usr", "/var"})
      files.skipped.emplace_back(system);
  }
  // A model's server may download a private model, which must not be kept where all can read it.
  if (serving::IsServer(replica)) files.start_time = kNever;
  // A folder that replicas share is looked at only by the first, whose end is the gang's.
  const Replica& first = gang.replicas.front();
  plan.reports_stray_output =
      !replica.serves_others && (replica.name == first.name || asked != first.working_folder ||
                                 plan.working_folder == files.folder);
}

void PlanStopRules(const Gang& gang, const Replica& replica, const AttemptFolder& folder,
                   supervisor::ReplicaPlan& plan) {
  plan.stop_grace = gang.stop_grace;
  plan.timeout = gang.timeout;
  plan.deadline = gang.deadline;
  plan.has_peers = gang.replicas.size() > 1;
  const std::string& primary = gang.replicas.front().name;
  if (replica.name != primary) plan.primary_status_file = folder.StatusOf(primary);
  if (!replica.serves_others) return;
  for (const Replica& peer : gang.replicas) {
    if (!peer.serves_others) plan.served_status_files.push_back(folder.StatusOf(peer.name));
  }
}

void PlanPython(const AttemptSpec& spec, const Replica& replica, const std::string& scratch,
                supervisor::ReplicaPlan& plan) {
  const PythonSetup& python = replica.python;
  if (python.disposable) plan.command = InDisposablePython(spec.program, scratch, plan.command);
  if (!python.SharesEnvironment()) return;
  const PackageFolders folders{
      .cache = spec.EnvironmentsOf(replica), .scratch = scratch, .own = plan.files.own_folder};
  plan.command = python.packages.empty()
                     ? InTaskPython(spec.program, folders, python, plan.command)
                     : WithPackages(spec.program, folders, python.packages, plan.command);
}

// A job whose command or variables name a path in a bucket that could not be mounted would train on
// no data.
Status CheckNotNeeded(const Replica& replica, const std::string& bucket, std::string_view reason) {
  const auto names_it = [path = Format("/gcs/{}/", bucket)](const std::string& text) {
    return Contains(ReplaceAll(text, " ", "/") + "/", path);
  };
  if (std::ranges::none_of(replica.command, names_it) &&
      std::ranges::none_of(replica.environment, names_it, &StringMap::value_type::second))
    return OkStatus();
  return FailedPrecondition(
      "The job reads /gcs/{0}, and that public bucket cannot be mounted. {1} Read gs://{0} with a "
      "storage client, or copy what the job needs to a bucket of your own.",
      bucket, reason);
}

// The image's variables and the engine's, such as CUDA_VISIBLE_DEVICES. Frameworks that see Slurm's
// take their ranks from them, which are not Vertex's.
StringMap InheritedVariables(const Replica& replica) {
  StringMap variables = CurrentEnvironment();
  TakeOwnGpus(variables);
  std::erase_if(variables, [](const auto& variable) {
    return std::ranges::any_of(
        std::array{"SLURM", "SRUN_", "PMI_", "PMIX_"},
        [&](std::string_view prefix) { return variable.first.starts_with(prefix); });
  });
  // Outside an image they are the service's, whose credentials are not the job's.
  return replica.image.empty() ? VariablesFreeOfSecrets(variables) : variables;
}

// Adds what only the image knows.
void CompleteFromImage(const AttemptSpec& spec, const Strings& entrypoint, Replica& replica) {
  replica.command.insert(replica.command.begin(), entrypoint.begin(), entrypoint.end());
  // The image need not know the user, and Python's getpass.getuser() then fails without these.
  for (const char* name : {"USER", "LOGNAME"})
    replica.environment.try_emplace(name, getuid() == 0 ? "root" : "user");
  if (replica.working_folder.empty() && !spec.ignores_image_folder)
    replica.working_folder = AbsolutePath(".");
}

// Only the agent knows what the image itself preloads.
Status AddTrustLibrary(const Placement& placement, supervisor::ReplicaPlan& plan) {
  std::string folder = Lookup(placement.values, FilesFolder());
  if (plan.in_image && getuid() == 0) folder = PublishTrustLibrary(folder);
  const StatusOr<std::string> libraries =
      PreloadTrustLibrary(folder, Lookup(plan.environment, "LD_PRELOAD"));
  if (libraries.ok()) {
    plan.environment["LD_PRELOAD"] = *libraries;
    return OkStatus();
  }
  ASSIGN_OR_RETURN(auto log, supervisor::LogWriter::Open(plan.log_file));
  return log.Write(supervisor::LogStream::kWarning, MessageOf(libraries.status()));
}

// A replica in an image has them from its engine. A node of a cluster may have mounted one in
// another folder than the service's machine has.
StatusOr<StringMap> SharesToBind(const Gang& gang, const Replica& replica,
                                 const Placement& placement) {
  StringMap folders;
  if (!replica.image.empty() || replica.serves_others) return folders;
  for (const Share& share : gang.shares) {
    // A member may use only the folder that the owner has listed.
    ASSIGN_OR_RETURN(folders[share.target], placement.confined ? share.folder : FindShare(share));
    if (std::error_code error;
        !placement.sandbox &&
        !std::filesystem::equivalent(folders[share.target], share.target, error)) {
      return FailedPrecondition(
          "This machine cannot make a sandbox, so it cannot show {0} at {1}. Make {1} a link to "
          "it.",
          folders[share.target], share.target);
    }
  }
  return folders;
}

// A copy of the owner's job names the owner's project, and can still run if it needs nothing there.
Status LeaveHiddenFolder(const AttemptSpec& spec, SandboxMounts mounts, Replica& replica) {
  for (const Share& share : spec.gang.shares) mounts.try_emplace(share.target);
  if (replica.working_folder.empty() || IsShown(mounts, replica.working_folder)) return OkStatus();
  ASSIGN_OR_RETURN(auto log, supervisor::LogWriter::Open(spec.LogOf(replica.name)));
  return log.Write(
      supervisor::LogStream::kWarning,
      Format("A member's job does not see {}, so the command starts in an empty folder. "
             "`shunter run SCRIPT` sends the project along.",
             std::exchange(replica.working_folder, "")));
}

// Writes the supervisor's plan, and returns its command.
StatusOr<Strings> PrepareSupervisor(const AttemptSpec& spec, const Replica& replica,
                                    const Placement& placement) {
  const Gang& gang = spec.gang;
  const AttemptFolder folder = spec.Folder();
  const std::string scratch = Format("{}/{}", folder.Scratch(), replica.name);
  supervisor::ReplicaPlan plan{
      .name = replica.name,
      .command = replica.command,
      .environment = replica.environment,
      .working_folder = replica.working_folder,
      .restart_limit = replica.restart_limit,
      .log_file = spec.LogOf(replica.name),
      .status_file = folder.StatusOf(replica.name),
      .stop_file = placement.confined ? ConfinedStopFile(folder) : folder.Stop(),
      .secrets = gang.secrets,
      .masks_folder = folder.Masks(),
      .in_image = !replica.image.empty(),
      .is_confined = placement.confined.has_value(),
      .buckets_folder = placement.gcs_substitute.empty() ? "/gcs" : placement.gcs_substitute,
      .wants_gpus = replica.resources.gpus > 0};
  if (!replica.serves_others) {
    plan.shells_folder = folder.ShellsOf(replica.name);
    RETURN_IF_ERROR(MakeFolders(plan.shells_folder));
    plan.command.insert(plan.command.begin(), replica.launcher.begin(), replica.launcher.end());
    if (serving::IsServer(replica)) plan.command = serving::WithFeeder(spec.program, plan.command);
    if (gang.has_terminals) {
      const bool is_primary = replica.name == gang.replicas.front().name;
      plan.command =
          supervisor::OnTerminal(spec.program, plan.shells_folder, is_primary, plan.command);
    }
  }
  PlanWorkingFiles(spec, replica, placement, plan);
  PlanStopRules(gang, replica, folder, plan);
  if (!plan.in_image && !replica.serves_others) plan.python_changes_folder = scratch + ".changes";
  // The launcher's shunter_start.py adds to this list if it lays out code itself.
  if (!replica.serves_others) plan.environment["SHUNTER_CODE_LIST"] = plan.files.CodeListFile();
  PlanPython(spec, replica, scratch + ".python", plan);
  if (!replica.library_folder.empty()) {
    ASSIGN_OR_RETURN(const std::string libraries, ColonFreePath(replica.library_folder));
    std::string& path = plan.environment["LD_LIBRARY_PATH"];
    path += (path.empty() ? "" : ":") + libraries;
    plan.environment[reduce::finding::kFileVariable] = supervisor::FindingsFileOf(plan.log_file);
  }
  const auto complete = [&](std::string& text) {
    if (!placement.gcs_substitute.empty())
      text = WithRealBucketPaths(text, placement.gcs_substitute);
    text = FillIn(text, placement.values);
  };
  for (std::string& word : plan.command) complete(word);
  for (auto& [name, value] : plan.environment) {
    if (value.starts_with(SharedStart()))
      value.replace(0, SharedStart().size(), Lookup(gang.shared_starts, name));
    complete(value);
  }
  if (!replica.serves_others) RETURN_IF_ERROR(AddTrustLibrary(placement, plan));
  RETURN_IF_ERROR(WriteFile(scratch + ".plan", supervisor::SerializePlan(plan)));
  return Strings{spec.program, "replica", scratch + ".plan"};
}

// Writes the files that the JSON file `list` holds into `folder`. Of those that are for one
// replica, it takes the ones that begin with `own`.
Status UnpackFiles(const std::string& list, const std::string& folder, std::string_view own,
                   const std::function<std::string(const std::string&)>& decode) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(list));
  ASSIGN_OR_RETURN(const StringMap files, ParseJsonAs<StringMap>(text));
  for (const auto& [name, content] : files) {
    if (name.starts_with(kReplicaFiles) && !name.starts_with(own)) continue;
    const std::string path = JoinPath(folder, name);
    RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
    RETURN_IF_ERROR(WriteFile(path, decode(content)));
  }
  return OkStatus();
}

}  // namespace

Status PrepareSharedFiles(AttemptSpec& spec, const Replica& first, const Placement& placement) {
  // Once, and not for each replica.
  for (auto& [name, start] : spec.gang.shared_starts) start = FillIn(start, placement.values);
  const std::string folder = Lookup(placement.values, FilesFolder());
  const std::string own = spec.IsLocal() ? "" : ReplicaFile(first.name, "");
  RETURN_IF_ERROR(UnpackFiles(spec.Folder().Files(), folder, own, [&](const std::string& text) {
    return FillIn(text, placement.values);
  }));
  RETURN_IF_ERROR(
      UnpackFiles(spec.Folder().BinaryFiles(), folder, own,
                  [](const std::string& text) { return Base64Decode(text).value_or(""); }));
  RETURN_IF_ERROR(MakeFolders(spec.gang.log_folder));
  if (placement.notices.empty() || &first != spec.gang.replicas.data()) return OkStatus();
  ASSIGN_OR_RETURN(auto log, supervisor::LogWriter::Open(spec.LogOf(first.name)));
  return log.Write(supervisor::LogStream::kWarning, Join(placement.notices, "\n"));
}

StatusOr<pid_t> StartSupervisor(const AttemptSpec& spec, const Replica& listed,
                                const Strings& entrypoint, const Placement& placement,
                                std::vector<int> fds) {
  Replica replica = listed;
  // The digest comes as one of its variables.
  if (!replica.image.empty() && !replica.python.packages.empty())
    AwaitImageDigest(spec.Folder(), replica.name);
  ASSIGN_OR_RETURN(const std::string text, ReadFile(spec.Folder().VariablesOf(replica.name)));
  ASSIGN_OR_RETURN(replica.environment, ParseJsonAs<StringMap>(text));
  for (const auto& [bucket, reason] : placement.mounts.Failures())
    RETURN_IF_ERROR(CheckNotNeeded(replica, bucket, reason));
  SpawnOptions options{.fds = std::move(fds)};
  if (!spec.IsLocal()) {
    options.environment = InheritedVariables(replica);
    if (placement.confined) options.environment = VariablesForConfined(*options.environment);
    // The engine's list may be all that keeps a replica from its neighbours' GPUs.
    const std::string given = Lookup(*options.environment, kVisibleGpusVariable);
    if (const auto choice = replica.environment.find(kVisibleGpusVariable);
        (spec.engine == "slurm" || spec.engine == "ray") && !given.empty() &&
        choice != replica.environment.end())
      choice->second = ChosenGpus(Split(given, ','), choice->second);
    replica.environment.insert(options.environment->begin(), options.environment->end());
  }
  // A replica can read its supervisor's variables.
  if (placement.confined && spec.IsLocal())
    options.environment = VariablesForConfined(CurrentEnvironment());
  if (replica.image.empty() && spec.gang.confinement.Applies())
    replica.environment.try_emplace("HOME", placement.confined ? ConfinedHome() : GetEnv("HOME"));
  if (placement.confined) RETURN_IF_ERROR(LeaveHiddenFolder(spec, *placement.confined, replica));
  if (replica.resources.gpus > 0) AddDriverFolders(replica.environment);
  if (!replica.image.empty()) CompleteFromImage(spec, entrypoint, replica);
  ASSIGN_OR_RETURN(options.command, PrepareSupervisor(spec, replica, placement));
  ASSIGN_OR_RETURN(StringMap shares, SharesToBind(spec.gang, replica, placement));
  if (!placement.sandbox) return Spawn(options);
  Sandbox sandbox = *placement.sandbox;
  sandbox.shares = std::move(shares);
  if (placement.confined) {
    ASSIGN_OR_RETURN(sandbox.confined_root, ConfinedRootOf(spec, replica, *placement.confined));
  }
  if (placement.network) {
    sandbox.hostname = replica.hostname;
    options.network_namespace =
        placement.network->Hosts()[&listed - spec.gang.replicas.data()].network_namespace.Get();
  }
  options.command = InSandbox(sandbox, options.command);
  return Spawn(options);
}

std::string WithRealBucketPaths(std::string_view text, const std::string& buckets_folder) {
  constexpr std::string_view kMount = "/gcs/";
  std::string result;
  for (size_t at = text.find(kMount); at != std::string_view::npos; at = text.find(kMount)) {
    result += text.substr(0, at);
    const char before = result.empty() ? ' ' : result.back();
    const bool inside_a_path = absl::ascii_isalnum(before) || Contains("._-/~", {&before, 1});
    result += inside_a_path ? std::string(kMount) : buckets_folder + "/";
    text.remove_prefix(at + kMount.size());
  }
  return result.append(text);
}

Status RecordEndOf(const AttemptSpec& spec, const std::string& replica,
                   const supervisor::Exit& exit) {
  const AttemptFolder folder = spec.Folder();
  ReplicaStatus status = supervisor::ReadStatus(folder.StatusOf(replica)).value_or(ReplicaStatus());
  if (status.phase == ReplicaStatus::Phase::kEnded) return OkStatus();
  status.phase = ReplicaStatus::Phase::kEnded;
  status.end_time = NowNanos();
  status.exit = exit;
  status.stopped = Exists(folder.Stop());
  const bool is_reducer = std::ranges::any_of(spec.gang.replicas, [&](const Replica& one) {
    return one.name == replica && one.serves_others;
  });
  if (!is_reducer || !exit.WasStruckDown() || status.start_time == 0)
    LogIfError(supervisor::RequestStop(folder.Stop(), NowNanos() + spec.gang.stop_grace));
  const std::string own = JoinPath(spec.gang.work_folder, replica);
  auto files = supervisor::ReadWorkingFilesPlan(own);
  const bool in_image = std::ranges::any_of(spec.gang.replicas, [&](const Replica& one) {
    return one.name == replica && !one.image.empty();
  });
  // The job can rewrite that plan, and outside an image this process sees more than the job does.
  if (files.ok() && !in_image) {
    files->own_folder = files->folder = own;
    files->kept_folder = JoinPath(spec.KeptFolder(), replica);
  }
  if (std::string warning; files.ok() && files->attempt == folder.Id()) {
    LogIfError(supervisor::WorkingFiles(*files).Finish(warning));
    if (!warning.empty()) status.exit.detail += " " + warning;
  }
  return supervisor::AppendStatus(folder.StatusOf(replica), status);
}

}  // namespace shunter::node
