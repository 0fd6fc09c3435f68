#include "node/gpus/gpu_check.h"

#include <fcntl.h>

#include <algorithm>

#include "base/json.h"
#include "base/process.h"
#include "node/gpus/gpu_variables.h"
#include "node/gpus/nvidia_smi.h"

namespace shunter::node {
namespace {

constexpr const char* kControlDevice = "/dev/nvidiactl";
constexpr const char* kCudaLibrary = "libcuda.so.1";

// AMD's and Intel's GPUs, WSL and Jetson have other devices, and are taken on trust.
bool HasOtherKindOfGpu(const std::string& root) {
  return !Exists(root + kControlDevice) && !Exists(root + "/proc/driver/nvidia/gpus") &&
         (Exists(root + "/dev/kfd") || Exists(root + "/dev/dxg") || Exists(root + "/dev/nvmap") ||
          !PathsIn(root + "/dev/dri", "renderD").empty());
}

// A cgroup leaves the devices of other jobs in place, and refuses to open them.
Status CheckDeviceFiles(const GpuNeed& need) {
  const StatusOr<Fd> control = Open(need.root + kControlDevice, O_RDWR);
  if (absl::IsNotFound(control.status()))
    return NotFound("The device {} is missing.", kControlDevice);
  RETURN_IF_ERROR(control.status());
  Status last = NotFound("There is no /dev/nvidia0, or the device of any other card.");
  for (const std::string& path : PathsIn(need.root + "/dev", "nvidia")) {
    if (!IsDigits(Cut(BaseName(path), "nvidia").second)) continue;
    last = Open(path, O_RDWR).status();
    if (last.ok()) break;
  }
  return last;
}

Status CheckListed(const GpuNeed& need, const std::vector<Gpu>& gpus) {
  for (const std::string& name : need.names) {
    if (std::ranges::none_of(gpus, [&](const Gpu& gpu) { return gpu.IsNamed(name); }))
      return NotFound("nvidia-smi does not list the GPU {}.", name);
  }
  if (std::ssize(gpus) >= need.count) return OkStatus();
  return NotFound("nvidia-smi lists only {} of {}.", gpus.size(), Counted(need.count, "GPU"));
}

// Wherever the loader would look. NixOS builds the last folder into its programs.
bool FindsCudaLibrary(const GpuNeed& need) {
  Strings folders = Split(Lookup(need.environment, "LD_LIBRARY_PATH"), ':');
  for (const char* usual : {"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu",
                            "/usr/lib/aarch64-linux-gnu", "/run/opengl-driver/lib"})
    folders.emplace_back(usual);
  return std::ranges::any_of(folders,
                             [&](const std::string& folder) {
                               return Exists(need.root + JoinPath(folder, kCudaLibrary));
                             }) ||
         Contains(ReadFile(need.root + "/etc/ld.so.cache").value_or(""), kCudaLibrary);
}

Status FindGpuFault(const GpuNeed& need) {
  const auto with_cure = [&](const std::string& fault) {
    return FailedPrecondition("{} {}", fault, need.cure);
  };
  // It comes first, since it makes the devices on a machine that has not used them yet.
  const StatusOr<std::vector<Gpu>> listed = ListGpus(need.environment);
  const std::string complaint = MessageOf(listed.status());
  if (IsDriverMismatch(listed.status())) {
    return FailedPrecondition(
        "{}. NVIDIA's libraries are not those of the loaded driver. Restart the machine if the "
        "driver was upgraded, and install no driver in an image.",
        complaint);
  }
  if (listed.ok() && !listed->empty()) {
    if (const Status all = CheckListed(need, *listed); !all.ok()) return with_cure(MessageOf(all));
    if (!Exists(need.root + kControlDevice)) return OkStatus();
  } else if (HasOtherKindOfGpu(need.root)) {
    return OkStatus();
  } else if (const Status devices = CheckDeviceFiles(need); !devices.ok()) {
    return with_cure(MessageOf(devices));
  } else if (Contains(complaint, "No devices") || Contains(complaint, "NVML") ||
             Contains(complaint, "communicate with")) {
    return with_cure(complaint + ".");
  }
  if (FindsCudaLibrary(need)) return OkStatus();
  return FailedPrecondition(
      "The devices are there, but not the driver's library {}. Put its folder in "
      "LD_LIBRARY_PATH. In a container, NVIDIA_DRIVER_CAPABILITIES must include `compute`.",
      kCudaLibrary);
}

std::string CureOn(const AttemptSpec& spec, const Replica& replica) {
  if (spec.engine == "kubernetes") {
    return "The pod needs NVIDIA's container runtime: make the RuntimeClass `nvidia` and let the "
           "service get it, or set `runtimeClassName` in kubernetes.podTemplate.";
  }
  if (spec.engine == "slurm") {
    return Format("Check what `srun --gres=gpu:1 nvidia-smi` says on that node.{}",
                  replica.image.empty() ? "" : " With pyxis, enroot needs libnvidia-container.");
  }
  if (spec.engine == "ray") return "Check `nvidia-smi` on that machine, and have it join again.";
  if (spec.IsLocal()) {
    return "Compare `nvidia-smi` with `gpus` in the configuration, and run `shunter stop` so that "
           "the service looks for GPUs again.";
  }
  return Format("Install NVIDIA's Container Toolkit{}.",
                spec.engine == "podman" ? ", and run `sudo nvidia-ctk cdi generate "
                                          "--output=/etc/cdi/nvidia.yaml` after each new driver"
                                        : ", and restart docker");
}

// On the service's machine a replica may be dealt fewer than it asked for. On a cluster a rule may
// turn its GPUs into another maker's, or into shares of one.
int GpusPromisedTo(const AttemptSpec& spec, const Replica& replica) {
  if (spec.engine != "kubernetes" && spec.engine != "slurm" && spec.engine != "ray")
    return static_cast<int>(replica.gpus.size());
  const std::string& device = replica.resources.device;
  const bool is_whole = device.empty() || Cut(device, ":").first == "gpu" ||
                        device == "nvidia.com/gpu" || device.starts_with("nvidia.com/mig-");
  return is_whole ? replica.resources.gpus : 0;
}

}  // namespace

Status CheckGpus(const GpuNeed& need) {
  const Status fault = FindGpuFault(need);
  if (fault.ok()) return OkStatus();
  return FailedPrecondition(
      "The job cannot use the GPUs that it was given. {} To run anyway, set {}=off in its "
      "variables.",
      MessageOf(fault), kGpuCheckVariable);
}

Status CheckGpusOf(const AttemptSpec& spec, std::span<const Replica> replicas) {
  const auto first = std::ranges::find_if(
      replicas, [&](const Replica& replica) { return GpusPromisedTo(spec, replica) > 0; });
  if (first == replicas.end()) return OkStatus();
  ASSIGN_OR_RETURN(const std::string text, ReadFile(spec.Folder().VariablesOf(first->name)));
  ASSIGN_OR_RETURN(StringMap variables, ParseJsonAs<StringMap>(text));
  variables.merge(CurrentEnvironment());
  if (Lookup(variables, kGpuCheckVariable) == "off") return OkStatus();
  // The job may have set a PATH that lacks nvidia-smi.
  variables["PATH"] = Format("{}:{}", GetEnv("PATH"), variables["PATH"]);
  AddDriverFolders(variables);

  GpuNeed need{.count = GpusPromisedTo(spec, *first), .cure = CureOn(spec, *first)};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"})
    need.environment[name] = FillIn(variables[name], {});
  if (!spec.IsLocal()) return CheckGpus(need);
  for (const Replica& replica : replicas)
    need.names.insert(need.names.end(), replica.gpus.begin(), replica.gpus.end());
  return CheckGpus(need);
}

}  // namespace shunter::node
