#include "node/confinement/confined_root.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/process.h"
#include "base/secrets.h"
#include "node/colon_free_path.h"
#include "node/confinement/software.h"

namespace shunter::node {
namespace {

// The second may differ from the first. A static program cannot ask the machine's name services.
Strings HomesOfUser() {
  Strings homes = {GetEnv("HOME")};
  for (const std::string& line : Split(ReadFile("/etc/passwd").value_or(""), '\n')) {
    const Strings fields = Split(line, ':');
    if (fields.size() > 5 && fields[2] == std::to_string(getuid())) homes.push_back(fields[5]);
  }
  return homes;
}

MachineView ViewFor(const AttemptSpec& spec) {
  const Confinement& confinement = spec.gang.confinement;
  Strings hidden = confinement.hidden_folders;
  hidden.insert(hidden.end(), {spec.path, spec.buckets_folder, spec.environments_folder});
  MachineView view(hidden, HomesOfUser());
  ShowSystem(view);
  const StringMap variables = CurrentEnvironment();
  ShowSoftware(Split(Lookup(variables, "PATH"), ':'), variables, view);
  ShowSoftware(confinement.program_path, {}, view);
  for (const std::string& folder : confinement.shown_folders) view.Show(folder);
  return view;
}

void AddDevices(SandboxMounts& mounts) {
  mounts["/proc"] = {"--proc", "/proc"};
  mounts["/dev"] = {"--dev", "/dev"};
  mounts["/dev/shm"] = {"--perms", "1777", "--tmpfs", "/dev/shm"};
  for (const char* kind : {"nvidia", "gdrdrv", "dri", "kfd", "dxg", "accel", "infiniband"}) {
    for (const std::string& device : PathsIn("/dev", kind))
      mounts[device] = {"--dev-bind-try", device, device};
  }
}

// A job that could write to the folder of buckets itself could add a link there, which the service
// would take for a bucket. So each is shown by itself.
void AddBuckets(const AttemptSpec& spec, SandboxMounts& mounts) {
  if (spec.buckets_check_access) {
    mounts["/gcs"] = {"--bind", spec.buckets_folder, "/gcs"};
    return;
  }
  mounts["/gcs"] = {"--dir", "/gcs"};
  for (const std::string& bucket : spec.gang.confinement.buckets) {
    const bool read_only = std::ranges::count(spec.gang.confinement.read_only_buckets, bucket) > 0;
    const std::string target = "/gcs/" + bucket;
    mounts[target] = {read_only ? "--ro-bind-try" : "--bind-try",
                      JoinPath(spec.buckets_folder, bucket), target};
  }
}

// The agent names a folder with a space or a colon in its path by a link in the machine's /tmp.
Status AddPlainNames(const std::string& folder, SandboxMounts& mounts) {
  for (const char* separators : {":", " :"}) {
    ASSIGN_OR_RETURN(std::string link, PathFreeOf(separators, folder));
    if (link == folder) continue;
    while (ParentOf(ParentOf(link)) != "/tmp") link = ParentOf(link);
    std::error_code error;
    mounts[link] = {"--symlink", std::filesystem::read_symlink(link, error), link};
  }
  return OkStatus();
}

}  // namespace

Status CheckCanConfine() {
  const Sandbox trial{.own_processes = true,
                      .confined_root = {"--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"}};
  const StatusOr<Captured> run = FindProgram("bwrap", GetEnv("PATH"))
                                     ? Capture({.command = InSandbox(trial, {"true"})})
                                     : NotFound("bubblewrap is not installed");
  if (run.ok() && run->exit_code == 0) return OkStatus();
  return FailedPrecondition(
      "This machine cannot keep a member's job from its other files and processes ({}). Its owner "
      "can install bubblewrap and allow user namespaces, or let members' jobs see all that the "
      "service's user does: with `shunter serve --trust-members`, or `members: {{trust: true}}` in "
      "the configuration. A job that runs in an image needs neither.",
      run.ok() ? std::string(Trim(run->output)) : MessageOf(run.status()));
}

StatusOr<SandboxMounts> SharedMountsOf(const AttemptSpec& spec) {
  const Gang& gang = spec.gang;
  const AttemptFolder attempt = spec.Folder();
  SandboxMounts mounts = ViewFor(spec).Mounts();
  AddDevices(mounts);
  AddBuckets(spec, mounts);
  Strings writable = gang.output_folders;
  writable.insert(writable.end(),
                  {attempt.Statuses(), attempt.Scratch(), gang.log_folder, gang.work_folder});
  for (const Replica& replica : gang.replicas) {
    if (replica.image.empty() && replica.python.SharesEnvironment())
      writable.push_back(spec.EnvironmentsOf(replica));
  }
  for (const std::string& folder : writable) {
    RETURN_IF_ERROR(MakeFolders(folder));
    mounts[folder] = {"--bind", folder, folder};
  }
  Strings programs = gang.program_folders;
  programs.push_back(spec.program);
  for (const std::string& path : programs) mounts[path] = {"--ro-bind", path, path};
  programs.push_back(attempt.Scratch());
  // Without the links the job still runs, as it does outside a sandbox.
  for (const std::string& path : programs) AddPlainNames(path, mounts).IgnoreError();
  return mounts;
}

StatusOr<Strings> ConfinedRootOf(const AttemptSpec& spec, const Replica& replica,
                                 SandboxMounts mounts) {
  const StringMap own = {{"home", ConfinedHome()}, {"tmp", "/tmp"}, {"var-tmp", "/var/tmp"}};
  for (const auto& [name, target] : own) {
    const std::string source = Format("{}/{}.{}", spec.Folder().MountSources(), replica.name, name);
    RETURN_IF_ERROR(MakeFolders(source));
    mounts[target] = {"--bind", source, target};
  }
  Strings words;
  for (const auto& [target, mount] : mounts) words.insert(words.end(), mount.begin(), mount.end());
  return words;
}

std::string ConfinedHome() {
  const std::string home = GetEnv("HOME");
  return home.starts_with('/') && AbsolutePath(home) != "/" ? AbsolutePath(home) : "/home/replica";
}

StringMap VariablesForConfined(StringMap variables) {
  const auto kept = std::to_array<std::string_view>({"PATH",
                                                     "USER",
                                                     "LOGNAME",
                                                     "SHELL",
                                                     "TZ",
                                                     "LANG",
                                                     "LC_*",
                                                     "LD_LIBRARY_PATH",
                                                     "LIBRARY_PATH",
                                                     "CPATH",
                                                     "JAVA_HOME",
                                                     "PYTHONPATH",
                                                     "PYTHONHOME",
                                                     "VIRTUAL_ENV",
                                                     "CONDA_PREFIX",
                                                     "PYENV_ROOT",
                                                     "PYENV_VERSION",
                                                     "CUDA_*",
                                                     "NVIDIA_*",
                                                     "NCCL_*",
                                                     "ROCM_PATH",
                                                     "*_VISIBLE_DEVICES",
                                                     "GPU_DEVICE_ORDINAL",
                                                     "ZE_AFFINITY_MASK",
                                                     "PIP_*INDEX*"});
  std::erase_if(variables, [&](const auto& variable) {
    return std::ranges::none_of(
        kept, [&](std::string_view pattern) { return MatchesWildcard(variable.first, pattern); });
  });
  return VariablesFreeOfSecrets(std::move(variables));
}

std::string ConfinedStopFile(const AttemptFolder& folder) { return folder.Scratch() + "/stop"; }

}  // namespace shunter::node
