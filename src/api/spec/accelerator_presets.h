#pragma once

#include <string_view>

#include "api/spec/machine_table.h"
#include "base/status.h"

namespace shunter::spec {

// In a pool's `env`: its acceleratorCount is of GPUs for which Vertex has no name. The value is a
// card's name, or `any`.
inline constexpr std::string_view kOwnGpuVariable = "SHUNTER_GPU";

struct Accelerator {
  vertex::AcceleratorType type = vertex::ACCELERATOR_TYPE_UNSPECIFIED;
  int count = 0;
  // Where it has a count and no type, the value for kOwnGpuVariable.
  std::string own_gpu;
};

// Reads COUNT, TYPE or TYPE:COUNT. TYPE is Vertex's name, a short one such as t4, a100 or tpu-v3,
// or that of another card, such as rtx4090.
StatusOr<Accelerator> ParseAccelerator(std::string_view text);

bool HasOwnGpus(const vertex::WorkerPoolSpec& pool);
// Vertex's name, a card's or kAnyGpu; "" if the pool asks for no accelerator.
std::string AcceleratorNameOf(const vertex::WorkerPoolSpec& pool);

// Picks a machine type for the accelerators, unless the table lacks the present one or that takes
// them; `for_preset` also asks that it have CPUs enough to feed them. The error lists the counts.
Status FitMachine(const MachineTable& table, bool for_preset, vertex::MachineSpec& machine);

// The machine type that has CPUs enough to feed so many GPUs of the user's own.
std::string MachineForOwnGpus(int count);

}  // namespace shunter::spec
