#include "client/launcher/lone_replicas.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/spec/process_group.h"
#include "client/launcher/member.h"

namespace shunter::launcher {

Status CheckReplicasFormGroup(const vertex::CustomJob& job, const std::string& program) {
  static const RE2 kImport(R"((?m)^\s*(from|import)\s.*\b(accelerate|transformers|trl)\b)");
  static const RE2 kTraining(R"((Accelerator|Trainer)\()");
  static const RE2 kOwnProcesses(R"(lightning|LOCAL_RANK|notebook_launcher|\bjax\b)");
  const auto lacks_processes = [](const vertex::WorkerPoolSpec& pool) {
    // A command may have a launcher of its own before the program.
    const Strings command = spec::CommandOf(pool);
    return spec::GpusOf(pool.machine_spec()) > 1 && spec::VariableOf(pool, "LOCAL_RANK").empty() &&
           (pool.has_python_package_spec() || (command.size() > 1 && command[1].ends_with(".py")));
  };
  if (spec::LaunchModeOf(job) != spec::LaunchMode::kWorkers ||
      std::ranges::none_of(job.job_spec().worker_pool_specs(), lacks_processes))
    return OkStatus();
  const std::string text = ReadText(program).value_or("");
  if (!RE2::PartialMatch(text, kImport) || !RE2::PartialMatch(text, kTraining) ||
      RE2::PartialMatch(text, kOwnProcesses))
    return OkStatus();
  return InvalidArgument(
      "{} trains with Accelerate, which needs a process for each GPU: as it is, every replica "
      "would train alone. Add --torchrun, or --env LOCAL_RANK=0 for one process in each replica.",
      program);
}

}  // namespace shunter::launcher
