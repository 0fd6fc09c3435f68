#pragma once

#include "api/rpc/method_table.h"
#include "api/spec/machine_table.h"
#include "services/training/follower.h"
#include "services/tuning/all_jobs.h"

namespace shunter::training {

struct Parts {
  store::Store* store;
  const tuning::AllJobs* jobs;
  const spec::MachineTable* machines;
  Follower* follower;
};

// The TrainingPipeline methods of Vertex's PipelineService.
void AddMethods(const Parts& parts, rpc::MethodTable& methods);

}  // namespace shunter::training
