// A group of machines is a PersistentResource of every project and region, with a pool for each
// machine.

#include <algorithm>

#include "api/resource/names.h"
#include "executor/engine/gpu_types.h"
#include "google/cloud/aiplatform/v1/persistent_resource_service.pb.h"
#include "services/machines/machine_service.h"

namespace shunter::machines {
namespace {

namespace aiplatform = google::cloud::aiplatform::v1;
using Groups = std::map<std::string, aiplatform::PersistentResource>;

// Unspecified for a card that Vertex does not rent.
aiplatform::AcceleratorType AcceleratorTypeOf(const std::string& model) {
  // From the last, so that a type with more memory comes before the plain one.
  for (int type = aiplatform::AcceleratorType_MAX; type > 0; --type) {
    const auto candidate = static_cast<aiplatform::AcceleratorType>(type);
    const std::string& name = aiplatform::AcceleratorType_Name(candidate);
    if (name.starts_with("NVIDIA") && !Contains(name, "MEGA") &&
        executor::NamesAccelerator(model, {.accelerator = name}))
      return candidate;
  }
  return aiplatform::ACCELERATOR_TYPE_UNSPECIFIED;
}

Groups GroupsOf(const executor::RayMachines& machines, const std::map<std::string, int>& replicas,
                const resource::Name& place) {
  Groups groups;
  for (const executor::RayMachine& machine : machines) {
    aiplatform::PersistentResource& group = groups[machine.group];
    aiplatform::ResourcePool& pool = *group.add_resource_pools();
    pool.set_id(machine.name);
    pool.set_replica_count(machine.TakesJobs() ? 1 : 0);
    pool.set_used_replica_count(replicas.contains(machine.name) ? 1 : 0);
    aiplatform::MachineSpec& shape = *pool.mutable_machine_spec();
    shape.set_machine_type(Format("custom-{}-{}", machine.cpus, machine.memory_mib));
    shape.set_accelerator_type(AcceleratorTypeOf(machine.gpu_model));
    shape.set_accelerator_count(machine.gpus);
    if (machine.alive) group.set_state(aiplatform::PersistentResource::RUNNING);
  }
  for (auto& [id, group] : groups) {
    group.set_name(Format("{}/persistentResources/{}", place.Parent(), id));
    group.set_display_name(id);
    if (group.state() == aiplatform::PersistentResource::RUNNING) continue;
    group.set_state(aiplatform::PersistentResource::ERROR);
    group.mutable_error()->set_code(static_cast<int>(StatusCode::kUnavailable));
    group.mutable_error()->set_message("All its machines are lost.");
  }
  return groups;
}

StatusOr<aiplatform::ListPersistentResourcesResponse> PageOfGroups(
    const Groups& groups, const aiplatform::ListPersistentResourcesRequest& request) {
  if (request.page_size() < 0) return InvalidArgument("pageSize is negative.");
  aiplatform::ListPersistentResourcesResponse response;
  for (auto next = groups.lower_bound(request.page_token()); next != groups.end(); ++next) {
    if (request.page_size() > 0 && response.persistent_resources_size() == request.page_size()) {
      response.set_next_page_token(next->first);
      break;
    }
    *response.add_persistent_resources() = next->second;
  }
  return response;
}

}  // namespace

void MachineService::AddMethods(rpc::MethodTable& methods) const {
  const std::string service = "google.cloud.aiplatform.v1.PersistentResourceService/";
  const auto groups_in = [this](const resource::Name& place) -> StatusOr<Groups> {
    ASSIGN_OR_RETURN(const executor::RayMachines machines, AllMachines());
    return GroupsOf(machines, CountReplicas(), place);
  };
  methods.Add<aiplatform::GetPersistentResourceRequest>(
      service + "GetPersistentResource",
      [groups_in](const rpc::Caller&, const aiplatform::GetPersistentResourceRequest& request)
          -> StatusOr<aiplatform::PersistentResource> {
        ASSIGN_OR_RETURN(const resource::Name name,
                         resource::ParseNameIn("persistentResources", request.name()));
        ASSIGN_OR_RETURN(const Groups groups, groups_in(name));
        const auto found = groups.find(BaseName(name.rest));
        if (found != groups.end()) return found->second;
        return NotFound("No machine is in the group {}. `shunter join --group` adds one.",
                        Quoted(BaseName(name.rest)));
      });
  methods.Add<aiplatform::ListPersistentResourcesRequest>(
      service + "ListPersistentResources",
      [groups_in](const rpc::Caller&, const aiplatform::ListPersistentResourcesRequest& request)
          -> StatusOr<aiplatform::ListPersistentResourcesResponse> {
        ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
        ASSIGN_OR_RETURN(const Groups groups, groups_in(place));
        return PageOfGroups(groups, request);
      });
}

}  // namespace shunter::machines
