#pragma once

#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"
#include "api/spec/machine_table.h"

namespace shunter::spec {

// Whether Vertex offers this machine with these accelerators; if not, what it does offer.
void CheckMachine(const vertex::MachineSpec& machine, const MachineTable& table, const Site& site);

}  // namespace shunter::spec
