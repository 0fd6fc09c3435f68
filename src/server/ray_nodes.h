#pragma once

#include <vector>

#include "executor/ray/machine_list.h"
#include "executor/ray/ray_node.h"
#include "proto/config.pb.h"
#include "services/scheduler/admission.h"

// What this machine offers to a Ray cluster, and what the cluster offers to the queue.
namespace shunter::server {

// Its name, and the GPUs that a service of its own would hand out.
StatusOr<executor::RayNode> OwnRayNode(Config config);
// The same as the head of the service that has `config`.
StatusOr<executor::RayNode> OwnRayHead(const Config& config);

// A machine that has no gcsfuse fetches the service's.
Status CheckGcsfuse();

std::vector<scheduler::Host> HostsOf(const executor::RayMachines& machines);

}  // namespace shunter::server
