#pragma once

#include <string>

#include "node/attempt_spec.h"

// A framework that finds no GPU trains on the CPU without a word. So a replica that was given GPUs
// starts only if it can use them.
namespace shunter::node {

// "off" in a replica's variables starts it without the check. Where one agent runs the whole gang,
// the first replica with GPUs decides.
inline constexpr const char* kGpuCheckVariable = "SHUNTER_GPU_CHECK";

// What a replica must find where it runs.
struct GpuNeed {
  int count = 0;
  // Indexes or UUIDs, where those of the service's machine hold.
  Strings names;
  // The replica's PATH and LD_LIBRARY_PATH.
  StringMap environment;
  // How GPUs reach a replica on its executor, for the error.
  std::string cure;
  // Stands before each of the system's paths.
  std::string root;
};

// The error says which is missing: the devices, a working driver, or its library.
Status CheckGpus(const GpuNeed& need);

// The same for the replicas of one agent. It does nothing if they were given no GPU of NVIDIA's.
Status CheckGpusOf(const AttemptSpec& spec, std::span<const Replica> replicas);

}  // namespace shunter::node
