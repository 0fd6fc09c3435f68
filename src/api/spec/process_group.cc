#include "api/spec/process_group.h"

#include <algorithm>

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_ranks_script_begin[], embedded_ranks_script_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::spec {
namespace {

constexpr std::string_view kWorkersMode = "workers";
constexpr std::string_view kTorchrunMode = "torchrun";

std::string CommaSeparated(const std::vector<int>& numbers) {
  Strings words;
  for (const int number : numbers) words.push_back(std::to_string(number));
  return Join(words, ",");
}

// jax.distributed.initialize() takes its rank only from a launcher that it knows. Of those, Open
// MPI is the one whose variables mislead no other program: Slurm's would make many call `scontrol`.
StringMap JaxVariables() {
  return {{"JAX_COORDINATOR_ADDRESS", "$(MASTER_ADDR):$(MASTER_PORT)"},
          {"OMPI_MCA_orte_hnp_uri", "0.0;tcp://$(MASTER_ADDR):$(MASTER_PORT)"},
          {"OMPI_COMM_WORLD_SIZE", "$(WORLD_SIZE)"},
          {"OMPI_COMM_WORLD_RANK", "$(RANK)"},
          {"OMPI_COMM_WORLD_LOCAL_RANK", "0"}};
}

void AddForOneProcess(int gpus, StringMap& variables) {
  // Accelerate needs this on a GPU. But Lightning takes it to mean that a process has been started
  // for each of its devices, and would wait for the others for ever.
  if (gpus == 1) variables["LOCAL_RANK"] = "0";
  if (gpus <= 1) return;
  // JAX would otherwise use only the GPU of its local rank.
  std::vector<int> all(gpus);
  std::ranges::generate(all, [next = 0]() mutable { return next++; });
  variables["JAX_LOCAL_DEVICE_IDS"] = CommaSeparated(all);
}

}  // namespace

LaunchMode LaunchModeOf(const vertex::CustomJob& job) {
  const auto label = job.labels().find(std::string(kLaunchLabel));
  if (label == job.labels().end()) return LaunchMode::kVertex;
  return label->second == kTorchrunMode ? LaunchMode::kTorchrun : LaunchMode::kWorkers;
}

void SetLaunchMode(LaunchMode mode, vertex::CustomJob& job) {
  const std::string label(kLaunchLabel);
  job.mutable_labels()->erase(label);
  if (mode != LaunchMode::kVertex)
    (*job.mutable_labels())[label] = mode == LaunchMode::kTorchrun ? kTorchrunMode : kWorkersMode;
}

void AskForGroup(vertex::CustomJob& job) {
  if (LaunchModeOf(job) == LaunchMode::kTorchrun) return;
  const auto pools = std::ranges::count_if(
      job.job_spec().worker_pool_specs(),
      [](const auto& pool) { return RunsCode(pool) && pool.replica_count() > 0; });
  // The first pool has exactly one replica.
  SetLaunchMode(pools > 1 ? LaunchMode::kWorkers : LaunchMode::kVertex, job);
}

StringMap GroupVariables(LaunchMode mode, const vertex::WorkerPoolSpec& pool, int gpus,
                         const std::vector<int>& processes) {
  if (mode == LaunchMode::kVertex) return {};
  StringMap variables = JaxVariables();
  // Lightning ignores RANK.
  variables["NODE_RANK"] = "$(RANK)";
  // Without a GPU, Accelerate forms a group only when it is told to use the CPU.
  if (gpus == 0) variables["ACCELERATE_USE_CPU"] = "true";
  if (mode == LaunchMode::kWorkers) {
    AddForOneProcess(std::min(gpus, kMaxGpusOfReplica), variables);
  } else {
    variables["SHUNTER_RANKS"] = CommaSeparated(processes);
    // As torchrun does, since each process would otherwise start a thread for every CPU.
    if (GpusOf(pool.machine_spec()) > 1) variables["OMP_NUM_THREADS"] = "1";
  }
  for (const vertex::EnvVar& own : EnvOf(pool)) variables.erase(own.name());
  return variables;
}

std::string_view RanksScript() { return {embedded_ranks_script_begin, embedded_ranks_script_end}; }

}  // namespace shunter::spec
