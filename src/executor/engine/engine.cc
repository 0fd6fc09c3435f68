#include "executor/engine/engine.h"

namespace shunter::executor {

EngineStatus Unreachable(std::string_view reason) {
  return {.warning = Format("The job was submitted in another context, which cannot be asked about "
                            "it. It is followed through its files, and can be cancelled. {}",
                            reason),
          .placed = true};
}

std::string CappingNotice(const node::Resources& asked, double cpus, int64_t memory_mib) {
  constexpr double kMibInGib = 1024;
  return Format(
      "{} has {} CPUs and {:.4g} GiB, which is more than the nodes have for this job, so each such "
      "replica asks for {:.4g} and {:.4g} GiB. A rule under `resources` in the configuration sets "
      "other amounts.",
      asked.machine_type, asked.cpus, static_cast<double>(asked.memory_mib) / kMibInGib, cpus,
      static_cast<double>(memory_mib) / kMibInGib);
}

}  // namespace shunter::executor
