#include "services/tasks/task_machine.h"

#include <algorithm>

#include "api/pipeline/resources.h"
#include "api/spec/accelerator_presets.h"
#include "services/jobs/resources.h"

namespace shunter::tasks {
namespace {

constexpr std::string_view kDefaultMachine = "e2-standard-4";
constexpr double kBytesInGigabyte = 1e9;

struct Size {
  double cpus = 0;
  double gigabytes = 0;

  // Google charges about as much for a CPU as for 7.5 GB.
  double Price() const { return (7.5 * cpus) + gigabytes; }
};

template <typename Number>
StatusOr<Number> Quantity(std::string_view what, const std::string& text,
                          StatusOr<Number> (*parse)(std::string_view)) {
  if (text.empty()) return Number();
  StatusOr<Number> number = parse(text);
  if (number.ok()) return number;
  return InvalidArgument("The task's {} {}", what, MessageOf(number.status()));
}

StatusOr<Size> SizeAskedFor(const pipeline::Resources& resources) {
  using pipeline::ParseCpus;
  using pipeline::ParseMemory;
  ASSIGN_OR_RETURN(const double cpus, Quantity("CPU limit", resources.cpu_limit, ParseCpus));
  ASSIGN_OR_RETURN(const double least_cpus,
                   Quantity("CPU request", resources.cpu_request, ParseCpus));
  ASSIGN_OR_RETURN(const double bytes,
                   Quantity("memory limit", resources.memory_limit, ParseMemory));
  ASSIGN_OR_RETURN(const double least_bytes,
                   Quantity("memory request", resources.memory_request, ParseMemory));
  return Size{.cpus = std::max(cpus, least_cpus),
              .gigabytes = std::max(bytes, least_bytes) / kBytesInGigabyte};
}

Size SizeOf(const std::string& machine_type) {
  vertex::WorkerPoolSpec pool;
  pool.mutable_machine_spec()->set_machine_type(machine_type);
  const node::Resources machine = jobs::ResourcesOf(pool, /*is_named=*/true, Config());
  return {.cpus = static_cast<double>(machine.cpus),
          .gigabytes = static_cast<double>(machine.memory_mib) * (1U << 20U) / kBytesInGigabyte};
}

Status SetAccelerator(const pipeline::Resources& resources, vertex::WorkerPoolSpec& pool) {
  const std::string& type = resources.accelerator_type;
  ASSIGN_OR_RETURN(int count, Quantity("accelerator count", resources.accelerator_count,
                                       pipeline::ParseAcceleratorCount));
  if (resources.accelerator_count.empty() && !type.empty()) count = 1;
  if (count == 0 || type == "ACCELERATOR_TYPE_UNSPECIFIED") return OkStatus();
  // Pipelines that were written for Kubernetes name its resource, such as nvidia.com/gpu.
  const bool is_any = type.empty() || type.ends_with("/gpu");
  const auto accelerator = spec::ParseAccelerator(Format("{}:{}", is_any ? "gpu" : type, count));
  if (!accelerator.ok()) {
    return InvalidArgument(
        "The task asks for {} of the accelerator {}, which no machine has. Name one such as "
        "NVIDIA_TESLA_T4.",
        count, Quoted(type));
  }
  pool.mutable_machine_spec()->set_accelerator_type(accelerator->type);
  pool.mutable_machine_spec()->set_accelerator_count(count);
  if (!accelerator->own_gpu.empty())
    spec::SetVariable(pool, spec::kOwnGpuVariable, accelerator->own_gpu);
  return OkStatus();
}

bool Suits(const spec::Machine& machine, const vertex::MachineSpec& wanted) {
  if (wanted.accelerator_type() != vertex::ACCELERATOR_TYPE_UNSPECIFIED)
    return machine.Takes(wanted.accelerator_type(), wanted.accelerator_count());
  return !machine.needs_accelerator && !machine.name.starts_with("ct") &&
         !Contains(machine.name, "tpu");
}

}  // namespace

Status ChooseMachine(const pipeline::Resources& resources, const spec::MachineTable& table,
                     vertex::WorkerPoolSpec& pool) {
  ASSIGN_OR_RETURN(const Size asked, SizeAskedFor(resources));
  RETURN_IF_ERROR(SetAccelerator(resources, pool));
  vertex::MachineSpec& wanted = *pool.mutable_machine_spec();
  const bool has_type = wanted.accelerator_type() != vertex::ACCELERATOR_TYPE_UNSPECIFIED;
  const auto holds = [&](const Size& size) {
    return size.cpus >= asked.cpus && size.gigabytes >= asked.gigabytes;
  };
  wanted.set_machine_type(std::string(kDefaultMachine));
  if (!has_type && holds(SizeOf(wanted.machine_type()))) return OkStatus();

  std::optional<Size> best;
  for (const std::string& name : table.Names()) {
    const Size size = SizeOf(name);
    if (!Suits(*table.Find(name), wanted) || !holds(size)) continue;
    if (best && best->Price() <= size.Price()) continue;
    best = size;
    wanted.set_machine_type(name);
  }
  if (best) return OkStatus();
  return InvalidArgument("No machine has {} CPUs and {:.4g} GB of memory{}. Ask for less.",
                         asked.cpus, asked.gigabytes,
                         has_type ? Format(" with {} of {}", wanted.accelerator_count(),
                                           vertex::AcceleratorType_Name(wanted.accelerator_type()))
                                  : "");
}

}  // namespace shunter::tasks
