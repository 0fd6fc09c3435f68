#include "server/ray_nodes.h"

#include "api/resource/fields.h"
#include "api/spec/engine_settings.h"
#include "executor/engine/tool.h"
#include "net/socket.h"
#include "services/jobs/gpu_inventory.h"

namespace shunter::server {
namespace {

std::string AddressOfHead(const Config& config) {
  for (const StatusOr<Endpoint>& named : {spec::ParseAdvertisedAddress(config.advertise()),
                                          spec::ParseListenAddress(config.listen())}) {
    if (!named.ok() || named->host.empty()) continue;
    for (const std::string& address : AddressesOf(named->host)) {
      if (!Contains(address, ":") && address != "0.0.0.0" && !address.starts_with("127."))
        return address;
    }
  }
  const std::string own = OwnAddress();
  // Ray would put another address in the place of 127.0.0.1, and its certificate names only one.
  return NamesLoopback(own) ? "127.0.0.2" : own;
}

}  // namespace

StatusOr<executor::RayNode> OwnRayNode(Config config) {
  const std::string& group = config.ray().group();
  executor::RayNode node{.name = executor::OwnMachineName(),
                         .group = group.empty() ? std::string(executor::kDefaultGroup) : group};
  config.set_executor(std::string(spec::kProcessExecutor));
  const jobs::GpuInventory inventory = jobs::FindGpus(config);
  RETURN_IF_ERROR(inventory.fault);
  node.gpus_on_trust = inventory.on_trust;
  for (const jobs::OfferedGpu& gpu : inventory.gpus) node.gpus.push_back(gpu.cuda_name);
  if (!inventory.gpus.empty()) node.gpu_model = inventory.gpus.front().model;
  return node;
}

StatusOr<executor::RayNode> OwnRayHead(const Config& config) {
  ASSIGN_OR_RETURN(executor::RayNode head, OwnRayNode(config));
  RETURN_IF_ERROR(executor::CheckMachineName("group", head.group));
  head.is_head = true;
  head.address = AddressOfHead(config);
  head.head = Endpoint{.host = head.address, .port = config.ray().port()}.Text();
  const Config::Ray& ray = config.ray();
  head.lost_after_seconds =
      (ray.has_lost_after() ? resource::FromDuration(ray.lost_after()) : kMinute) / kSecond;
  return head;
}

Status CheckGcsfuse() {
  if (executor::IsInstalled("gcsfuse")) return OkStatus();
  return FailedPrecondition(
      "gcsfuse is not on PATH, so jobs fail on each machine that has none of its own. Install it, "
      "as with `micromamba install -c conda-forge gcsfuse`.");
}

std::vector<scheduler::Host> HostsOf(const executor::RayMachines& machines) {
  std::vector<scheduler::Host> hosts;
  for (const executor::RayMachine& machine : machines) {
    if (!machine.TakesJobs()) continue;
    hosts.push_back({.name = machine.name, .group = machine.group});
    for (int index = 0; index < machine.gpus; ++index)
      hosts.back().gpus.push_back(Format("{}/{}", machine.name, index));
  }
  return hosts;
}

}  // namespace shunter::server
