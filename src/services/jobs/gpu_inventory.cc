#include "services/jobs/gpu_inventory.h"

#include <algorithm>
#include <set>

#include "api/spec/engine_settings.h"
#include "base/file.h"
#include "base/process.h"
#include "node/gpus/gpu_check.h"
#include "node/gpus/gpu_variables.h"
#include "node/gpus/nvidia_smi.h"

namespace shunter::jobs {
namespace {

bool HasNvidiaCard() {
  return std::ranges::any_of(PathsIn("/sys/bus/pci/devices"), [](const std::string& device) {
    return ReadFile(device + "/vendor").value_or("").starts_with("0x10de") &&
           ReadFile(device + "/class").value_or("").starts_with("0x03");
  });
}

// Many machines have the driver's tools and no GPU, and nvidia-smi fails there too.
bool HidesGpus(const Status& failure) {
  return node::IsDriverMismatch(failure) || absl::IsUnavailable(failure) ||
         (Contains(MessageOf(failure), "communicate with") && HasNvidiaCard());
}

Strings NamesToOffer(const Config& config, const std::vector<node::Gpu>& listed) {
  Strings names(config.gpus().begin(), config.gpus().end());
  if (!names.empty() || listed.empty()) return names;
  const StringMap environment = CurrentEnvironment();
  const auto visible = environment.find(node::kVisibleGpusVariable);
  if (visible == environment.end()) {
    for (const node::Gpu& gpu : listed) names.push_back(gpu.index);
    return names;
  }
  // CUDA stops at the first that names no GPU, such as -1.
  for (const std::string& word : Split(visible->second, ',')) {
    if (std::ranges::none_of(listed, [&](const auto& gpu) { return gpu.IsNamed(Trim(word)); }))
      break;
    names.emplace_back(Trim(word));
  }
  return names;
}

}  // namespace

Strings GpuInventory::Ids() const {
  Strings ids;
  for (const OfferedGpu& gpu : gpus) ids.push_back(gpu.id);
  return ids;
}

Status GpuInventory::Complete(node::Gang& gang) const {
  for (node::Replica& replica : gang.replicas) {
    if (replica.resources.gpus == 0) continue;
    StringMap& variables = replica.environment;
    if (!fault.ok() && Lookup(variables, node::kGpuCheckVariable) != "off") return fault;
    if (gpus.empty()) continue;
    if (on_trust) variables.try_emplace(node::kGpuCheckVariable, "off");
    // A container is shown only its own, by their ids.
    const std::string dealt = Lookup(variables, node::kVisibleGpusVariable);
    if (!replica.image.empty() || dealt.empty()) continue;
    for (const std::string& id : Split(dealt, ',')) {
      const auto found = std::ranges::find(gpus, id, &OfferedGpu::id);
      replica.gpus.push_back(found == gpus.end() ? id : found->cuda_name);
    }
    variables[node::kVisibleGpusVariable] = Join(replica.gpus, ",");
    variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  }
  return OkStatus();
}

GpuInventory FindGpus(const Config& config) {
  if (spec::IsCluster(config)) return {};
  const StatusOr<std::vector<node::Gpu>> answer = node::ListGpus(CurrentEnvironment());
  const std::vector<node::Gpu> listed = answer.value_or(std::vector<node::Gpu>());
  GpuInventory inventory{
      .has_driver = !listed.empty(),
      .on_trust = listed.empty() && (answer.ok() || absl::IsNotFound(answer.status()))};
  if (HidesGpus(answer.status())) {
    inventory.fault = FailedPrecondition(
        "This machine's GPUs cannot be used. Restart it, or install and load NVIDIA's driver and "
        "run "
        "`shunter stop`. {}",
        MessageOf(answer.status()));
  }
  // CUDA numbers unlike cards fastest first, and has no numbers for slices, so those go by UUID.
  // Alike ones keep their indexes, since DeepSpeed and vLLM take nothing else.
  const bool alike = std::ranges::all_of(
      listed, [&](const node::Gpu& gpu) { return !gpu.IsSlice() && gpu.model == listed[0].model; });
  // One card may be named twice, by its index and by its UUID.
  std::set<std::string> taken;
  for (const std::string& name : NamesToOffer(config, listed)) {
    bool is_listed = false;
    for (const node::Gpu& gpu : listed) {
      is_listed |= gpu.IsNamed(name);
      if (!gpu.IsNamed(name) || !taken.insert(gpu.uuid).second) continue;
      inventory.gpus.push_back({.id = gpu.IsSlice() ? gpu.uuid : name,
                                .cuda_name = alike ? gpu.index : gpu.uuid,
                                .model = gpu.model,
                                .is_slice = gpu.IsSlice()});
    }
    if (!is_listed && taken.insert(name).second)
      inventory.gpus.push_back({.id = name, .cuda_name = name});
  }
  std::ranges::stable_sort(inventory.gpus, {}, &OfferedGpu::is_slice);
  return inventory;
}

}  // namespace shunter::jobs
