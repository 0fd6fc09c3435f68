#include "cli/job_flags.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/terminal.h"
#include "jobs/vertex_variables.h"
#include "resource/fields.h"

namespace shunter::cli {
namespace {

using Pools = google::protobuf::RepeatedPtrField<vertex::WorkerPoolSpec>;

constexpr std::string_view kDefaultMachine = "n1-standard-4";
constexpr std::string_view kReducerMachine = "n1-highcpu-16";

vertex::WorkerPoolSpec& PoolAt(Pools& pools, int index) {
  while (pools.size() <= index) pools.Add();
  return pools[index];
}

void SetVariable(vertex::WorkerPoolSpec& pool, std::string_view name, std::string_view value) {
  auto& variables = pool.has_python_package_spec()
                        ? *pool.mutable_python_package_spec()->mutable_env()
                        : *pool.mutable_container_spec()->mutable_env();
  const auto found = std::ranges::find(variables, name, &vertex::EnvVar::name);
  vertex::EnvVar& variable = found == variables.end() ? *variables.Add() : *found;
  variable.set_name(std::string(name));
  variable.set_value(std::string(value));
}

Status SetAccelerator(const std::string& flag, vertex::MachineSpec& machine) {
  const auto [name, count_text] = Cut(flag, ":");
  const std::optional<int64_t> count = count_text.empty() ? 1 : ParseInt(count_text);
  vertex::AcceleratorType type{};
  if (!vertex::AcceleratorType_Parse(ReplaceAll(ToUpper(name), "-", "_"), &type) || count < 1 ||
      count > INT32_MAX) {
    const Strings types = resource::ValueNames(vertex::AcceleratorType_descriptor());
    const auto by_ending = std::ranges::find_if(types, [&, name = name](const std::string& known) {
      return known.ends_with("_" + ToUpper(name));
    });
    return InvalidArgument(
        "--accelerator is {}; write TYPE:COUNT, as in NVIDIA_TESLA_T4:1.{}", Quoted(flag),
        count < 1 ? "" : resource::DidYouMean(by_ending == types.end() ? name : *by_ending, types));
  }
  machine.set_accelerator_type(type);
  machine.set_accelerator_count(static_cast<int32_t>(count.value_or(1)));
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
Status ApplyToPool(const JobFlags& flags, int index, vertex::WorkerPoolSpec& pool) {
  if (index <= 1 && !flags.machine_type.empty())
    pool.mutable_machine_spec()->set_machine_type(flags.machine_type);
  if (index <= 1 && !flags.accelerator.empty())
    RETURN_IF_ERROR(SetAccelerator(flags.accelerator, *pool.mutable_machine_spec()));
  if (!flags.image.empty() && pool.has_python_package_spec()) {
    pool.mutable_python_package_spec()->set_executor_image_uri(flags.image);
  } else if (!flags.image.empty()) {
    pool.mutable_container_spec()->set_image_uri(flags.image);
  }
  for (const std::string& assignment : flags.env) {
    if (!Contains(assignment, "="))
      return InvalidArgument("--env is {}; write NAME=VALUE.", Quoted(assignment));
    SetVariable(pool, Cut(assignment, "=").first, Cut(assignment, "=").second);
  }
  if (flags.network == "host") SetVariable(pool, spec::kNetworkVariable, "host");
  return OkStatus();
}

Status Apply(const JobFlags& flags, vertex::CustomJob& job) {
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
  SetCounts(flags, pools);
  for (int i = 0; i < pools.size(); ++i) {
    if (spec::RunsCode(pools[i])) RETURN_IF_ERROR(ApplyToPool(flags, i, pools[i]));
  }
  return OkStatus();
}

StatusOr<spec::JobDraft> Finished(spec::JobDraft draft, const JobFlags& flags,
                                  std::string_view default_name, const Config& config) {
  constexpr size_t kLongestDefaultName = 64;
  if (draft.is_job) {
    RETURN_IF_ERROR(Apply(flags, draft.job.common));
    RETURN_IF_ERROR(flags.tune.ApplyTo(draft));
  }
  spec::Complete(draft,
                 default_name.empty() ? "job" : ToUtf8(default_name.substr(0, kLongestDefaultName)),
                 spec::MachineTable(config));
  return draft;
}

// `train` for `python train.py`.
std::string NameOfCommand(const Strings& command) {
  const auto script = std::ranges::find_if(command, [](const std::string& word) {
    return word.ends_with(".py") && !Contains(word, " ");
  });
  return std::string(Cut(BaseName(script == command.end() ? command[0] : *script), ".").first);
}

}  // namespace

void JobFlags::DeclareOn(const Command& command) {
  command.Add("--set", assignments, "Set a field, as in workerPoolSpecs[1].replicaCount=3",
              "PATH=VALUE");
  command.Add("--name", name, "The job's display name", "NAME");
  command.Add("--workers", workers, 1, "Replicas that train, the primary among them");
  command.Add("--reducers", reducers, 0, "Replicas in the reduction server pool");
  command.Add("--machine-type", machine_type, "The machine of the primary and the workers", "TYPE");
  command.Add("--accelerator", accelerator, "Their accelerators, as in NVIDIA_TESLA_T4:2",
              "TYPE:COUNT");
  command.Add("--image", image, "The image; host is this machine's own software", "IMAGE");
  command.Add("--output", output, "The base output folder", "gs://...");
  command.Add("--env", env, "Set a variable in every replica", "NAME=VALUE");
  command.Add("--network", network, "host keeps a distributed job on the machine's network",
              "auto|host");
  tune.DeclareOn(command);
}

StatusOr<spec::JobDraft> DraftFromFile(const std::string& path, const JobFlags& flags,
                                       const Config& config) {
  if (path.ends_with(".py") || IsFolder(path)) {
    return InvalidArgument(
        "{} is not a job file. To run code as it is, put its command after --, as in `shunter run "
        "-- python3 {}`.",
        path, ShellQuoted(IsFolder(path) ? "train.py" : path));
  }
  const StatusOr<std::string> bytes = path == "-" ? ReadToEnd(STDIN_FILENO, spec::kLargestDocument)
                                                  : ReadFile(path, spec::kLargestDocument);
  if (!bytes.ok()) return InvalidArgument("{}", MessageOf(bytes.status()));
  const std::string name = path == "-" ? "" : BaseName(path);
  return Finished(spec::ReadJobFile(*bytes, flags.assignments), flags, Cut(name, ".").first,
                  config);
}

StatusOr<spec::JobDraft> DraftFromCommand(const Strings& command, const JobFlags& flags,
                                          const Config& config) {
  if (command.empty()) return InvalidArgument("Give a command after --.");
  const std::string folder = AbsolutePath(".");
  if (!IsUtf8(Join(command, " ")) || !IsUtf8(folder)) {
    return InvalidArgument(
        "The command or the current folder's name is not UTF-8, which the API requires.");
  }
  const std::string stamp = absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone());
  const Json variable = {{"name", spec::kWorkingFolderVariable},
                         {"value", jobs::EscapeReferences(folder)}};
  const Json pool = {
      {"machineSpec", {{"machineType", kDefaultMachine}}},
      {"replicaCount", 1},
      {"containerSpec",
       {{"imageUri", spec::kHostImage}, {"command", command}, {"env", Json::array({variable})}}}};
  const Json file = {
      {"workerPoolSpecs", Json::array({pool})},
      {"baseOutputDirectory",
       {{"outputUriPrefix", Format("gs://{}/jobs/{}-{}", config.bucket(), stamp, RandomHex(3))}}}};
  ASSIGN_OR_RETURN(spec::JobDraft draft,
                   Finished(spec::ReadJobFile(DumpJson(file), flags.assignments), flags,
                            NameOfCommand(command), config));
  for (spec::Diagnostic& diagnostic : draft.diagnostics) diagnostic.line = 0;
  return draft;
}

void ShowDiagnostics(const spec::JobDraft& draft, std::string_view source, bool with_notices) {
  for (const spec::Diagnostic& diagnostic : draft.diagnostics) {
    if (with_notices || diagnostic.severity != spec::Severity::kNotice)
      Notice(spec::Describe(diagnostic, source));
  }
}

}  // namespace shunter::cli
