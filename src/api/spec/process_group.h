#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "api/spec/job_shape.h"
#include "base/status.h"

// Vertex's variables are not enough for Lightning, Accelerate or JAX to form their group. A label
// on the job asks for the rest. A service reads it, and the launcher carries it to Vertex.
namespace shunter::spec {

inline constexpr std::string_view kLaunchLabel = "shunter_launch";
inline constexpr std::string_view kRanksScriptName = "shunter_ranks.py";
inline constexpr int kMaxGpusOfReplica = 64;

enum class LaunchMode : uint8_t {
  // Only Vertex's variables.
  kVertex,
  // One process in each replica, with the frameworks' variables.
  kWorkers,
  // One process for each GPU, with torchrun's variables too.
  kTorchrun,
};

LaunchMode LaunchModeOf(const vertex::CustomJob& job);
void SetLaunchMode(LaunchMode mode, vertex::CustomJob& job);
// Gives the mode kWorkers to a job of several replicas, unless it has kTorchrun.
void AskForGroup(vertex::CustomJob& job);

// The variables for a replica of `pool` that has `gpus` GPUs, less those that the pool sets itself.
// `processes` has the count of each replica of the job. The values refer to Vertex's variables as
// $(NAME).
StringMap GroupVariables(LaunchMode mode, const vertex::WorkerPoolSpec& pool, int gpus,
                         const std::vector<int>& processes);

// The Python program that starts a replica's processes under kTorchrun.
std::string_view RanksScript();

}  // namespace shunter::spec
