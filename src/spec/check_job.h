#pragma once

#include "spec/diagnostic.h"
#include "spec/job_shape.h"
#include "spec/machine_table.h"

namespace shunter::spec {

// Everything that Vertex would refuse in a custom job, as errors. What it might refuse, and what is
// legal but probably not meant, are warnings.
Diagnostics CheckJob(const vertex::CustomJob& job, const MachineTable& machines);

}  // namespace shunter::spec
