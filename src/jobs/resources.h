#pragma once

#include "executor/gang.h"
#include "proto/config.pb.h"
#include "spec/job_shape.h"

namespace shunter::jobs {

// The size that the machine has on Vertex, as changed by the first rule that matches it.
executor::Resources ResourcesOf(const vertex::MachineSpec& machine, const Config& config);

}  // namespace shunter::jobs
