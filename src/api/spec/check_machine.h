#pragma once

#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"
#include "api/spec/machine_table.h"

namespace shunter::spec {

// Whether Vertex offers the pool's machine with its accelerators; if not, what it does offer.
// GPUs of the user's own go with any machine.
void CheckMachine(const vertex::WorkerPoolSpec& pool, const MachineTable& table, const Site& site);

}  // namespace shunter::spec
