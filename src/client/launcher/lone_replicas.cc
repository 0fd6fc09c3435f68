#include "client/launcher/lone_replicas.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/spec/process_group.h"
#include "client/launcher/member.h"
#include "client/launcher/own_imports.h"

namespace shunter::launcher {
namespace {

// Many projects have a Trainer of their own, so only one that is imported counts.
bool UsesAccelerate(const std::string& text) {
  static const RE2 kImport(R"((?m)^\s*(from|import)\s.*\baccelerate\b)");
  static const RE2 kTrainer(
      R"((?m)^\s*from\s+(transformers|trl)\b[\w.]*\s+import\s*(\([^)]*|(.|\\\n)*)Trainer\b)"
      R"(|\b(transformers|trl)\.[\w.]*Trainer[()])");
  static const RE2 kAlias(
      R"((?m)^\s*(import\s+(transformers|trl)\s+as\s|from\s+(transformers|trl)\s+import\s+\*))");
  return (RE2::PartialMatch(text, kImport) && Contains(text, "Accelerator(")) ||
         (RE2::PartialMatch(text, kAlias) && Contains(text, "Trainer(")) ||
         RE2::PartialMatch(text, kTrainer);
}

bool StartsOwnProcesses(const std::string& text) {
  static const RE2 kSign(R"(lightning|LOCAL_RANK|notebook_launcher|\bjax\b)");
  return RE2::PartialMatch(text, kSign);
}

}  // namespace

Status CheckReplicasFormGroup(const vertex::CustomJob& job, const std::string& program,
                              const Strings& roots) {
  const auto lacks_processes = [](const vertex::WorkerPoolSpec& pool) {
    // A command may have a launcher of its own before the program.
    const Strings command = spec::CommandOf(pool);
    return spec::GpusOf(pool.machine_spec()) > 1 && spec::VariableOf(pool, "LOCAL_RANK").empty() &&
           (pool.has_python_package_spec() || (command.size() > 1 && command[1].ends_with(".py")));
  };
  if (spec::LaunchModeOf(job) != spec::LaunchMode::kWorkers ||
      std::ranges::none_of(job.job_spec().worker_pool_specs(), lacks_processes))
    return OkStatus();
  if (program.empty() || StartsOwnProcesses(ReadText(program).value_or(""))) return OkStatus();
  for (const std::string& file : FilesImportedBy(program, roots)) {
    const std::string text = ReadText(file).value_or("");
    if (!UsesAccelerate(text) || StartsOwnProcesses(text)) continue;
    return InvalidArgument(
        "{} trains with Accelerate, which needs a process for each GPU: as it is, every replica "
        "would train alone. Add --torchrun, or --env LOCAL_RANK=0 for one process in each replica.",
        file);
  }
  return OkStatus();
}

}  // namespace shunter::launcher
