#pragma once

#include <string_view>

#include "api/spec/machine_table.h"
#include "base/status.h"

namespace shunter::spec {

// Reads TYPE or TYPE:COUNT, where TYPE is Vertex's name or a short one such as t4, a100 or tpu-v3.
// The result has no machine type.
StatusOr<vertex::MachineSpec> ParseAccelerator(std::string_view text);

// Picks a machine type for the accelerators, unless the table lacks the present one or that takes
// them; `for_preset` also asks that it have CPUs enough to feed them. The error lists the counts.
Status FitMachine(const MachineTable& table, bool for_preset, vertex::MachineSpec& machine);

}  // namespace shunter::spec
