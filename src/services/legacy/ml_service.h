#pragma once

#include <string>

#include "api/rpc/method_table.h"
#include "api/spec/machine_table.h"
#include "api/store/store.h"
#include "services/tuning/all_jobs.h"

// The training jobs of the retired ML Engine API. Each is stored as it was sent, beside the Vertex
// job that does its work and has all its state. It goes when that job is deleted.
namespace shunter::legacy {

void AddMlEngineMethods(store::Store* store, const tuning::AllJobs* jobs,
                        const spec::MachineTable* machines, rpc::MethodTable& methods);

// The id of the Vertex job behind a legacy one, or "".
std::string BackingJobId(store::Store& store, const std::string& project, const std::string& id);

}  // namespace shunter::legacy
