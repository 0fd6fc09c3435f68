#include "services/jobs/resources.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "api/spec/accelerator_presets.h"
#include "api/spec/engine_settings.h"

namespace shunter::jobs {
namespace {

// For each unit of the number that ends a machine's name: CPUs, GPUs or TPU chips.
struct Family {
  std::string_view prefix;
  double cpus = 1;
  double gigabytes = 0;
};

// The first that fits counts.
constexpr auto kFamilies = std::to_array<Family>({
    {.prefix = "n1-standard", .gigabytes = 3.75},
    {.prefix = "n1-highmem", .gigabytes = 6.5},
    {.prefix = "n1-highcpu", .gigabytes = 0.9},
    {.prefix = "n4-highcpu", .gigabytes = 2},
    {.prefix = "m1-ultramem", .gigabytes = 24},
    {.prefix = "m1-megamem", .gigabytes = 14.9},
    {.prefix = "g4-standard", .gigabytes = 3.75},
    {.prefix = "a2-highgpu", .cpus = 12, .gigabytes = 85},
    {.prefix = "a2-ultragpu", .cpus = 12, .gigabytes = 170},
    {.prefix = "a2-megagpu", .cpus = 6, .gigabytes = 85},
    {.prefix = "a3-ultragpu", .cpus = 28, .gigabytes = 369},
    {.prefix = "a3-*", .cpus = 26, .gigabytes = 234},
    {.prefix = "a4-highgpu", .cpus = 28, .gigabytes = 496},
    {.prefix = "a4x-highgpu", .cpus = 35, .gigabytes = 221},
    // TPU hosts do not grow evenly with their chips, so these are the least for a chip.
    {.prefix = "ct5lp-hightpu", .cpus = 24, .gigabytes = 48},
    {.prefix = "ct6e-standard", .cpus = 22.5, .gigabytes = 176},
    {.prefix = "tpu7x-standard", .cpus = 56, .gigabytes = 240},
    {.prefix = "*-standard", .gigabytes = 4},
    {.prefix = "*-highmem", .gigabytes = 8},
    {.prefix = "*-highcpu", .gigabytes = 1},
});

int64_t MibOf(double gigabytes) { return std::llround(gigabytes * 1024); }

node::Resources OnVertex(const vertex::WorkerPoolSpec& pool) {
  const vertex::MachineSpec& machine = pool.machine_spec();
  const std::string& name = machine.machine_type();
  node::Resources resources{.machine_type = name,
                            .accelerator = spec::AcceleratorNameOf(pool),
                            .gpus = spec::GpusOf(machine),
                            .tpu_topology = machine.tpu_topology()};

  const std::string ending = name.substr(name.rfind('-') + 1);
  const auto units = static_cast<int>(std::min<int64_t>(
      ParseInt(ending.substr(0, ending.find_first_not_of("0123456789"))).value_or(0), INT16_MAX));
  if (spec::WantsTpu(machine)) {
    // cloud-tpu counts cores, of which a chip has two and a host eight.
    constexpr int kChipsOfCloudTpuHost = 4;
    resources.tpu_chips = units > 0 ? units : kChipsOfCloudTpuHost;
    if (resources.accelerator.empty()) resources.accelerator = "TPU";
  }
  const auto* const family = std::ranges::find_if(kFamilies, [&](const Family& candidate) {
    return MatchesWildcard(name, Format("{}-*", candidate.prefix));
  });
  if (family == kFamilies.end()) return resources;
  resources.cpus = static_cast<int>(family->cpus * units);
  resources.memory_mib = MibOf(family->gigabytes * units);
  return resources;
}

bool Matches(const std::string& name, const std::string& pattern) {
  return pattern.empty() || MatchesWildcard(ToLower(name), ToLower(pattern));
}

}  // namespace

node::Resources ResourcesOf(const vertex::WorkerPoolSpec& pool, bool is_named,
                            const Config& config) {
  node::Resources resources = OnVertex(pool);
  resources.memory_is_limit = is_named;
  const bool has_none = resources.accelerator.empty();
  const auto rule = std::ranges::find_if(config.resources(), [&](const auto& candidate) {
    const std::string& accelerator = candidate.accelerator();
    return Matches(resources.machine_type, candidate.machine_type()) &&
           (has_none ? accelerator.empty() || ToLower(accelerator) == "none"
                     : Matches(resources.accelerator, accelerator));
  });
  if (rule == config.resources().end()) return resources;
  resources.mapped = true;
  if (rule->has_cpus()) resources.cpus = rule->cpus();
  if (rule->has_memory_gb()) {
    resources.memory_mib = MibOf(rule->memory_gb());
    resources.memory_is_limit = true;
  }
  resources.partition = rule->partition();
  resources.device =
      config.executor() == spec::kSlurmExecutor ? rule->gres() : rule->resource_name();
  resources.slurm_options.assign(rule->slurm_options().begin(), rule->slurm_options().end());
  resources.node_selector.insert(rule->node_selector().begin(), rule->node_selector().end());
  return resources;
}

}  // namespace shunter::jobs
