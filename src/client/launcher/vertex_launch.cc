#include "client/launcher/vertex_launch.h"

#include <algorithm>

#include "api/spec/accelerator_presets.h"
#include "api/spec/passed_variables.h"
#include "api/spec/process_group.h"
#include "client/launcher/packages.h"

namespace shunter::launcher {
namespace {

// Python runs the .pth files of its packages as it starts, in the order of their names. This one
// comes after shunter_code.pth, so the working folder is made ready once, for all the processes.
constexpr std::string_view kRanksHook =
    "import os; 'SHUNTER_RANKS_MODULE' in os.environ and __import__('shunter_ranks').take_over()\n";
constexpr const char* kRanksLabel = "shunter's launcher for --torchrun";

Member RanksMember() {
  return {.name = std::string(spec::kRanksScriptName), .text = std::string(spec::RanksScript())};
}

Status StartRanks(vertex::WorkerPoolSpec& pool, Inputs& inputs) {
  if (inputs.Staging().empty()) {
    return InvalidArgument(
        "At Vertex, --torchrun needs a file. Make one with `shunter jobs describe --export`, and "
        "run that.");
  }
  if (pool.has_python_package_spec()) {
    Members files = {RanksMember(), {.name = "shunter_ranks.pth", .text = std::string(kRanksHook)}};
    ASSIGN_OR_RETURN(
        const std::string package,
        AddGenerated({.name = "shunter_ranks", .files = std::move(files)}, kRanksLabel, inputs));
    pool.mutable_python_package_spec()->add_package_uris(package);
    spec::SetVariable(pool, "SHUNTER_RANKS_MODULE", pool.python_package_spec().python_module());
    return OkStatus();
  }
  auto& command = *pool.mutable_container_spec()->mutable_command();
  if (command.empty()) {
    return InvalidArgument(
        "At Vertex, --torchrun cannot start an image's entry point. Give the program in "
        "containerSpec.command, or after --.");
  }
  ASSIGN_OR_RETURN(const std::string script, inputs.AddText(spec::kRanksScriptName, kRanksLabel,
                                                            std::string(spec::RanksScript())));
  Strings words = {"python3", "-I", "-S", script};
  words.insert(words.end(), command.begin(), command.end());
  command.Assign(words.begin(), words.end());
  return OkStatus();
}

std::vector<int> ProcessesByReplica(const vertex::CustomJobSpec& spec) {
  // The checks that follow refuse a larger job.
  constexpr int64_t kMostReplicas = 1'000'000;
  std::vector<int> processes;
  for (const vertex::WorkerPoolSpec& pool : spec.worker_pool_specs()) {
    if (!spec::RunsCode(pool)) continue;
    processes.insert(processes.end(), std::clamp<int64_t>(pool.replica_count(), 0, kMostReplicas),
                     std::max(spec::GpusOf(pool.machine_spec()), 1));
  }
  return processes;
}

void DropLocalVariables(vertex::WorkerPoolSpec& pool, Inputs& inputs) {
  spec::RemoveVariable(pool, spec::kEnvFilesVariable);
  const auto variables = spec::EnvOf(pool);
  for (const vertex::EnvVar& variable : variables) {
    if (variable.value() != spec::kEmptyReference) continue;
    spec::RemoveVariable(pool, variable.name());
    const std::string warning =
        Format("Vertex takes no empty variable, so the job will not have {}.", variable.name());
    if (std::ranges::count(inputs.Warnings(), warning) == 0) inputs.Warnings().push_back(warning);
  }
}

}  // namespace

Status CarryLaunchToVertex(spec::AnyJob& job, Inputs& inputs) {
  const spec::LaunchMode mode = spec::LaunchModeOf(job.common);
  spec::SetLaunchMode(spec::LaunchMode::kVertex, job.common);
  for (vertex::CustomJobSpec* spec : job.Specs()) {
    const std::vector<int> processes = ProcessesByReplica(*spec);
    for (vertex::WorkerPoolSpec& pool : *spec->mutable_worker_pool_specs()) {
      if (!spec::RunsCode(pool)) continue;
      const int gpus = spec::GpusOf(pool.machine_spec());
      if (spec::HasOwnGpus(pool)) {
        return InvalidArgument(
            "Vertex rents only its own kinds of GPU, so --accelerator must name one, as in l4:{0}, "
            "t4:{0} or a100:{0}.",
            gpus);
      }
      DropLocalVariables(pool, inputs);
      for (const auto& [name, value] : spec::GroupVariables(mode, pool, gpus, processes))
        spec::SetVariable(pool, name, value);
      if (mode == spec::LaunchMode::kTorchrun) RETURN_IF_ERROR(StartRanks(pool, inputs));
    }
  }
  return OkStatus();
}

}  // namespace shunter::launcher
