#pragma once

#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"
#include "api/spec/machine_table.h"

namespace shunter::spec {

// `site` is that of workerPoolSpecs.
void CheckReducers(const vertex::CustomJobSpec& spec, const MachineTable& machines,
                   const Site& site);

}  // namespace shunter::spec
