#include "services/machines/machine_service.h"

#include <set>

#include "executor/ray/ray_engine.h"
#include "services/machines/joining.h"

namespace shunter::machines {
namespace {

std::string StateOfMachine(const executor::RayMachine& machine, int replicas) {
  if (!machine.alive) return "lost";
  if (!machine.draining) return "ready";
  return replicas > 0 ? "draining" : "drained";
}

}  // namespace

Status MachineService::CheckGroup(const std::string& group) const {
  if (group.empty() || parts_.cluster() == nullptr) return OkStatus();
  const StatusOr<executor::RayMachines> machines = AllMachines();
  // In an outage the job waits, as any other does.
  if (!machines.ok()) return OkStatus();
  std::set<std::string> groups;
  for (const executor::RayMachine& machine : *machines) groups.insert(machine.group);
  if (groups.contains(group)) return OkStatus();
  return InvalidArgument(
      "persistentResourceId is {}, and no machine is in that group. Choose {}, or add a machine "
      "with `shunter join --group`.",
      Quoted(group), JoinAlternatives({groups.begin(), groups.end()}));
}

StatusOr<Json> MachineService::List() const {
  RETURN_IF_ERROR(Cluster().status());
  ASSIGN_OR_RETURN(const executor::RayMachines machines, AllMachines());
  std::map<std::string, int> replicas = CountReplicas();
  Json list = Json::array();
  for (const executor::RayMachine& machine : machines) {
    list.push_back({{"name", machine.name},
                    {"state", StateOfMachine(machine, replicas[machine.name])},
                    {"group", machine.group},
                    {"address", machine.address},
                    {"cpus", machine.cpus},
                    {"memoryMib", machine.memory_mib},
                    {"gpus", machine.gpus},
                    {"gpuModel", machine.gpu_model},
                    {"replicas", replicas[machine.name]}});
  }
  return Json{{"machines", list}};
}

StatusOr<Json> MachineService::Change(const http::Request& request) const {
  ASSIGN_OR_RETURN(executor::RayCluster * cluster, Cluster());
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  const std::string name = JsonString(body, "name");
  const std::string change = JsonString(body, "change");
  if (change == "forget") {
    RETURN_IF_ERROR(cluster->Forget(name));
  } else if (change == "drain" || change == "resume") {
    RETURN_IF_ERROR(cluster->SetDraining(name, change == "drain"));
  } else {
    return InvalidArgument("change is {}, and must be drain, resume or forget.", Quoted(change));
  }
  return Json{{"replicas", CountReplicas()[name]}};
}

StatusOr<Json> MachineService::Invite() const {
  ASSIGN_OR_RETURN(const executor::RayCluster* cluster, OwnCluster());
  ASSIGN_OR_RETURN(const std::string line,
                   JoinLine(cluster->Folder(), parts_.listen, parts_.fingerprint()));
  return Json{{"command", line}};
}

StatusOr<Json> MachineService::Join(const http::Request& request) const {
  ASSIGN_OR_RETURN(executor::RayCluster * cluster, OwnCluster());
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  const std::string authorization = request.Header("authorization");
  return AdmitMachine(*cluster, Cut(authorization, " ").second, body);
}

StatusOr<executor::RayCluster*> MachineService::Cluster() const {
  if (executor::RayCluster* cluster = parts_.cluster()) return cluster;
  return FailedPrecondition(
      "Only a service on Ray has machines of its own. Start it with `shunter serve --executor ray "
      "--listen :8443`.");
}

StatusOr<executor::RayCluster*> MachineService::OwnCluster() const {
  ASSIGN_OR_RETURN(executor::RayCluster * cluster, Cluster());
  if (cluster->HasOwnHead()) return cluster;
  return FailedPrecondition(
      "The service uses the Ray cluster that ray.address names. Add machines as that cluster "
      "does.");
}

StatusOr<executor::RayMachines> MachineService::AllMachines() const {
  executor::RayCluster* cluster = parts_.cluster();
  if (cluster == nullptr) return executor::RayMachines();
  return cluster->AskForMachines();
}

std::map<std::string, int> MachineService::CountReplicas() const {
  std::map<std::string, int> counts;
  for (const std::string& path : PathsIn(parts_.attempts_folder)) {
    for (const std::string& name : executor::MachinesOfAttempt(node::AttemptFolder(path)))
      ++counts[name];
  }
  return counts;
}

}  // namespace shunter::machines
