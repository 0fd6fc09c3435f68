#include "executor/container/podman_gpus.h"

#include <filesystem>

#include "base/crypto.h"
#include "base/file.h"

namespace shunter::executor {

std::string CdiNameOf(const std::string& gpu) { return "nvidia.com/gpu=" + gpu; }

bool LacksCdiDevice(std::string_view complaint) {
  // A podman from before CDI takes the name for a path.
  return Contains(complaint, "unresolvable CDI devices") ||
         Contains(complaint, "stat " + CdiNameOf(""));
}

std::string CdiCure() {
  return "podman needs version 4.1 or later for GPUs, and the file from `sudo nvidia-ctk cdi "
         "generate --output=/etc/cdi/nvidia.yaml`. Before podman 5, add "
         "`--feature-flag=no-additional-gids-for-device-nodes` if that file has additionalGids. Or "
         "use docker: give it the image, or set container.engine to docker.";
}

bool PodmanKnowsGpu(const ContainerTool& podman, const std::string& gpu) {
  std::error_code error;
  const std::string root =
      std::filesystem::temp_directory_path(error) / ("shunter-empty-" + RandomHex(8));
  if (error || !MakeFolders(root).ok()) return true;
  // The container has no program, so this fails either way.
  const StatusOr<ToolResult> tried =
      podman.Call({.command = {"run", "--rm", "--network=none", "--device", CdiNameOf(gpu),
                               "--rootfs", root, "/absent"},
                   .patience = 20 * kSecond});
  RemoveTree(root).IgnoreError();
  return !tried.ok() || !LacksCdiDevice(tried->errors);
}

}  // namespace shunter::executor
