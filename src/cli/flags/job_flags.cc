#include "cli/flags/job_flags.h"

#include "api/resource/fields.h"
#include "api/spec/accelerator_presets.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/priority.h"
#include "api/spec/process_group.h"
#include "cli/flags/duration.h"
#include "cli/flags/env_flags.h"

namespace shunter::cli {
namespace {

using Pools = google::protobuf::RepeatedPtrField<vertex::WorkerPoolSpec>;

constexpr std::string_view kReducerMachine = "n1-highcpu-16";

vertex::WorkerPoolSpec& PoolAt(Pools& pools, int index) {
  while (pools.size() <= index) pools.Add();
  return pools[index];
}

Status SetAccelerator(const JobFlags& flags, const spec::MachineTable& machines,
                      vertex::WorkerPoolSpec& pool) {
  ASSIGN_OR_RETURN(const spec::Accelerator wanted, spec::ParseAccelerator(flags.accelerator));
  vertex::MachineSpec& machine = *pool.mutable_machine_spec();
  machine.set_accelerator_type(wanted.type);
  machine.set_accelerator_count(wanted.count);
  spec::RemoveVariable(pool, spec::kOwnGpuVariable);
  if (!wanted.own_gpu.empty()) spec::SetVariable(pool, spec::kOwnGpuVariable, wanted.own_gpu);
  if (!flags.machine_type.empty()) return OkStatus();
  if (machine.machine_type().empty()) machine.set_machine_type(std::string(kDefaultMachine));
  if (wanted.type != vertex::ACCELERATOR_TYPE_UNSPECIFIED)
    return spec::FitMachine(machines, !ToUpper(flags.accelerator).starts_with("NVIDIA"), machine);

  const spec::Machine* present = machines.Find(machine.machine_type());
  if (machine.machine_type() == kDefaultMachine ||
      (present != nullptr && present->needs_accelerator))
    machine.set_machine_type(spec::MachineForOwnGpus(std::max(wanted.count, 1)));
  return OkStatus();
}

void SetCounts(const JobFlags& flags, Pools& pools) {
  if (flags.workers && !pools.empty()) {
    PoolAt(pools, 1);
    if (!spec::HasTask(pools[1])) pools[1] = pools[0];
    pools[1].set_replica_count(*flags.workers - 1);
    if (*flags.workers == 1) pools[1].Clear();
  }
  if (flags.reducers) {
    vertex::WorkerPoolSpec& pool = PoolAt(pools, spec::kReducerPool);
    if (!spec::IsReducerPool(pool)) {
      pool.mutable_machine_spec()->set_machine_type(std::string(kReducerMachine));
      pool.mutable_container_spec()->set_image_uri(std::string(spec::kReducerImage));
    }
    pool.set_replica_count(*flags.reducers);
    if (*flags.reducers == 0) pool.Clear();
  }
  while ((flags.workers || flags.reducers) && pools.size() > 1 &&
         pools.rbegin()->ByteSizeLong() == 0)
    pools.RemoveLast();
}

// Machines and accelerators are for the primary and the workers; the rest is for every pool of
// code.
Status ApplyToPool(const JobFlags& flags, const spec::MachineTable& machines, int index,
                   vertex::WorkerPoolSpec& pool) {
  if (index <= 1 && !flags.machine_type.empty())
    pool.mutable_machine_spec()->set_machine_type(flags.machine_type);
  if (index <= 1 && !flags.accelerator.empty())
    RETURN_IF_ERROR(SetAccelerator(flags, machines, pool));
  if (!flags.image.empty() && pool.has_python_package_spec()) {
    pool.mutable_python_package_spec()->set_executor_image_uri(flags.image);
  } else if (!flags.image.empty()) {
    pool.mutable_container_spec()->set_image_uri(flags.image);
  }
  if (!flags.output.empty() && !spec::JobDirOf(pool).empty())
    *spec::MutableArgsOf(pool).rbegin() = flags.output;
  if (flags.network == "host") spec::SetVariable(pool, spec::kNetworkVariable, "host");
  return OkStatus();
}

Status Apply(const JobFlags& flags, const spec::MachineTable& machines, vertex::CustomJob& job) {
  if (!IsUtf8(
          Join({flags.name, flags.machine_type, flags.image, flags.output, Join(flags.env, " ")},
               " "))) {
    return InvalidArgument("A flag's value is not UTF-8, which the API requires.");
  }
  if (!flags.network.empty() && flags.network != "host" && flags.network != "auto") {
    return InvalidArgument("--network must be auto or host, not {}.", Quoted(flags.network));
  }
  Pools& pools = *job.mutable_job_spec()->mutable_worker_pool_specs();
  if (flags.reducers && pools.size() > spec::kReducerPool &&
      spec::RunsCode(pools[spec::kReducerPool])) {
    return InvalidArgument(
        "--reducers needs workerPoolSpecs[2], where this job has parameter servers.");
  }
  if (!flags.name.empty()) job.set_display_name(flags.name);
  if (!flags.output.empty())
    job.mutable_job_spec()->mutable_base_output_directory()->set_output_uri_prefix(flags.output);
  if (flags.web_access) job.mutable_job_spec()->set_enable_web_access(true);
  SetCounts(flags, pools);
  for (int i = 0; i < pools.size(); ++i) {
    if (spec::RunsCode(pools[i])) RETURN_IF_ERROR(ApplyToPool(flags, machines, i, pools[i]));
  }
  if (flags.workers) spec::AskForGroup(job);
  if (!flags.torchrun) return OkStatus();
  if (!pools.empty() && spec::WantsTpu(pools[0].machine_spec()))
    return InvalidArgument(
        "--torchrun starts a process for each GPU, and this job asks for a TPU.");
  spec::SetLaunchMode(spec::LaunchMode::kTorchrun, job);
  return OkStatus();
}

Status SetTimeout(const std::string& timeout, spec::AnyJob& job) {
  if (timeout.empty()) return OkStatus();
  const std::optional<Nanos> length = ParseDuration(timeout);
  if (!length) {
    return InvalidArgument(
        "--timeout is {}; write a length of time above zero, such as 90s, 45m, 1h30m or 2d.",
        Quoted(timeout));
  }
  for (vertex::CustomJobSpec* spec : job.Specs())
    *spec->mutable_scheduling()->mutable_timeout() = resource::ToDuration(*length);
  return OkStatus();
}

Status SetPriority(const std::string& text, vertex::CustomJob& job) {
  if (text.empty()) return OkStatus();
  const std::optional<int> priority = spec::ParsePriority(text);
  if (!priority) {
    return InvalidArgument("--priority is {}; write a whole number from {} to {}.", Quoted(text),
                           -spec::kMaxPriority, spec::kMaxPriority);
  }
  (*job.mutable_labels())[std::string(spec::kPriorityLabel)] = std::to_string(*priority);
  return OkStatus();
}

Status SetVariables(const JobFlags& flags, spec::JobDraft& draft) {
  ASSIGN_OR_RETURN(const auto variables,
                   VariablesOfFlags(flags.env_files, flags.secrets, flags.env, draft.secrets));
  for (vertex::CustomJobSpec* spec : draft.job.Specs()) {
    for (vertex::WorkerPoolSpec& pool : *spec->mutable_worker_pool_specs()) {
      if (!spec::RunsCode(pool)) continue;
      for (const vertex::EnvVar& variable : variables)
        spec::SetVariable(pool, variable.name(), variable.value());
    }
  }
  return OkStatus();
}

}  // namespace

void JobFlags::DeclareOn(const Command& command) {
  DeclareUntunedOn(command);
  tune.DeclareOn(command.InSection("Tuning"));
}

void JobFlags::DeclareUntunedOn(const Command& command) {
  command.Add("--set", assignments, "Set a field, as in workerPoolSpecs[1].replicaCount=3",
              "PATH=VALUE");
  command.Add("--name", name, "The job's display name", "NAME");
  command.Add("--workers", workers, 1, "Replicas that train, the primary among them");
  command.Add("--reducers", reducers, 0, "Replicas in the reduction server pool");
  command.Add("--machine-type", machine_type, "The machine of the primary and the workers", "TYPE");
  command.Add("--accelerator", accelerator,
              "The GPUs of each, as in 2, rtx4090:2 or a100:4; or a TPU", "[TYPE:]COUNT");
  command.Add("--torchrun", torchrun, "Start a process for each GPU, with torchrun's variables");
  command.Add("--timeout", timeout, "Stop the job, or each trial, after so long, as in 45m or 2d",
              "DURATION");
  command.Add("--priority", priority, "Its place among your own waiting jobs; the highest is first",
              "N");
  command.Add("--image", image, "The image; host is this machine's own software", "IMAGE");
  command.Add("--output", output, "The base output folder", "gs://...");
  command.Add("--env", env, "Set a variable in every replica; NAME alone passes this shell's",
              "NAME[=VALUE]");
  command.Add("--env-file", env_files, "Set the variables of a .env file", "FILE");
  command.Add("--secret", secrets, "Pass this shell's variable, and never show or record its value",
              "NAME");
  command.Add("--web-access", web_access, "Put links to its shells on the job");
  command.Add("--network", network, "host keeps a distributed job on the machine's network",
              "auto|host");
}

Status JobFlags::ApplyTo(spec::JobDraft& draft, const spec::MachineTable& machines) const {
  if (!draft.is_job) return OkStatus();
  RETURN_IF_ERROR(Apply(*this, machines, draft.job.common));
  // A second stage runs the same software, on machines of its own.
  if (const auto specs = draft.job.Specs(); specs.size() > 1) {
    for (vertex::WorkerPoolSpec& pool : *specs[1]->mutable_worker_pool_specs()) {
      if (spec::RunsCode(pool)) RETURN_IF_ERROR(ApplyToPool({.image = image}, machines, 0, pool));
    }
  }
  RETURN_IF_ERROR(SetVariables(*this, draft));
  RETURN_IF_ERROR(SetTimeout(timeout, draft.job));
  RETURN_IF_ERROR(SetPriority(priority, draft.job.common));
  return tune.ApplyTo(draft);
}

}  // namespace shunter::cli
