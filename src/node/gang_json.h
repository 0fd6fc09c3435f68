#pragma once

#include "base/json.h"
#include "node/gang.h"

// Gangs are stored with their attempts, and later versions read them: only add fields.
namespace shunter::node {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PythonSetup, packages, disposable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Resources, machine_type, cpus, memory_mib,
                                                accelerator, gpus, tpu_chips, tpu_topology, mapped,
                                                partition, device, slurm_options, node_selector,
                                                memory_is_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Replica, name, hostname, image, uses_entrypoint,
                                                command, environment, library_folder, resources,
                                                gpus, working_folder, python, restart_limit,
                                                serves_others)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mount, bucket, command, environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Gang, replicas, files, mounts, host_network,
                                                upstream_proxy, log_folder, work_folder,
                                                kept_folder, timeout, deadline, stop_grace, secrets,
                                                output_folders, program_folders, time_limit,
                                                allows_shells, shared_starts)

}  // namespace shunter::node
