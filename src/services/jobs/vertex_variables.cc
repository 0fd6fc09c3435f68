#include "services/jobs/vertex_variables.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <thread>

#include "api/spec/experiment_shape.h"
#include "api/spec/ml_engine_rules.h"
#include "base/crypto.h"
#include "base/json.h"
#include "node/gang.h"
#include "node/profiler_ports.h"

namespace shunter::jobs {
namespace {

constexpr auto kTensorFlowRoles =
    std::to_array<std::string_view>({"chief", "worker", "ps", "evaluator"});
constexpr int kEvaluatorPool = 3;
// A variable holds 128 KiB at most, and the cluster's description must fit beside the arguments.
constexpr size_t kLongestEchoedJob = size_t{16} << 10U;

std::string JobHash(const vertex::CustomJob& job) { return Sha256(job.name()).substr(0, 10); }

// `primary` is empty unless the job is under ML Engine's rules.
std::string TensorFlowRole(int pool, const std::string& primary) {
  return pool == 0 && !primary.empty() ? primary : std::string(kTensorFlowRoles.at(pool));
}

// Written by hand, since a JSON library would escape the placeholders.
std::string ClusterJson(const std::vector<Member>& roster, bool for_tensorflow,
                        const std::string& primary = "") {
  std::map<int, Strings> addresses;
  for (const Member& member : roster) {
    if (for_tensorflow && member.pool == kEvaluatorPool) continue;
    addresses[member.pool].push_back(
        Format("\"{}:{}\"", node::HostOf(member.Name()), node::PortOf(member.Name())));
  }
  Strings pools;
  for (const auto& [pool, list] : addresses) {
    const std::string role =
        for_tensorflow ? TensorFlowRole(pool, primary) : Format("workerpool{}", pool);
    pools.push_back(Format("\"{}\":[{}]", role, Join(list, ",")));
  }
  return Format("{{{}}}", Join(pools, ","));
}

Json JobJson(const vertex::WorkerPoolSpec& pool) {
  const vertex::PythonPackageSpec& package = pool.python_package_spec();
  const auto& arguments = spec::ArgsOf(pool);
  Json job = {
      {"python_module", package.python_module()},
      {"package_uris", Strings(package.package_uris().begin(), package.package_uris().end())},
      {"job_args", Strings(arguments.begin(), arguments.end())}};
  if (DumpJson(job).size() > kLongestEchoedJob) job["job_args"] = Json::array();
  return job;
}

StringMap JobVariables(const vertex::CustomJob& job, const std::vector<Member>& roster) {
  const JobName name(job.name());
  StringMap variables = {{"CLOUD_ML_PROJECT_ID", name.project_number},
                         {"CLOUD_ML_JOB_ID", name.id},
                         {"CLOUD_ML_REGION", name.region},
                         {"WORLD_SIZE", std::to_string(roster.size())},
                         {"MASTER_ADDR", node::HostOf(Member().Name())},
                         {"MASTER_PORT", node::PortOf(Member().Name())}};
  if (std::string base = spec::OutputOf(job.job_spec()); !base.empty()) {
    if (!base.ends_with('/')) base += '/';
    variables["AIP_MODEL_DIR"] = base + "model/";
    variables["AIP_CHECKPOINT_DIR"] = base + "checkpoints/";
    variables["AIP_TENSORBOARD_LOG_DIR"] = base + "logs/";
  }
  if (!job.job_spec().tensorboard().empty()) {
    variables["AIP_TENSORBOARD_RESOURCE_NAME"] =
        ReplaceAll(job.job_spec().tensorboard(), {"\0", 1}, "");
    // The SDK puts the region before it.
    variables["AIP_TENSORBOARD_API_URI"] = "aiplatform.googleapis.com";
  }
  if (!job.job_spec().experiment().empty()) {
    const std::string experiment = ReplaceAll(job.job_spec().experiment(), {"\0", 1}, "");
    const std::string run = ReplaceAll(job.job_spec().experiment_run(), {"\0", 1}, "");
    variables["AIP_EXPERIMENT_NAME"] = experiment;
    variables["AIP_EXPERIMENT_RUN_NAME"] = spec::RunNameIn(experiment, run);
  }
  return variables;
}

// What `text`, which follows a `$(`, refers to; "" if it is no reference.
std::string_view ReferredName(std::string_view text) {
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, [](char c) {
                                return absl::ascii_isalnum(c) || c == '_';
                              }));
  return text.substr(name.size()).starts_with(')') ? name : "";
}

void AddTpuVariables(const vertex::CustomJob& job, StringMap& variables) {
  const JobName name(job.name());
  const std::string node = Format("cmle-training-{}-tpu", name.id);
  variables["TPU_NODE_NAME"] = node;
  variables["TPU_CONFIG"] = DumpJson(
      {{"project", name.project_number}, {"zone", name.region + "-a"}, {"tpu_node_name", node}});
}

}  // namespace

std::function<StringMap(size_t)> VertexVariables(const vertex::CustomJob& job, const JobRun& run) {
  const std::vector<Member> roster = RosterOf(job.job_spec());
  const std::string cluster = ClusterJson(roster, /*for_tensorflow=*/false);
  const std::string primary = spec::LegacyPrimaryOf(job.job_spec());
  const std::string tensorflow_cluster = ClusterJson(roster, /*for_tensorflow=*/true, primary);
  StringMap shared = JobVariables(job, roster);
  std::string trial;
  if (!run.trial_id().empty()) {
    shared["CLOUD_ML_TRIAL_ID"] = run.trial_id();
    shared["CLOUD_ML_HP_METRIC_TAG"] = run.metric_tag();
    trial = Format(R"(,"trial":"{}")", run.trial_id());
  }
  return [=, &job](size_t rank) {
    const Member& member = roster[rank];
    const vertex::WorkerPoolSpec& pool = job.job_spec().worker_pool_specs(member.pool);
    const std::string job_json = DumpJson(JobJson(pool));
    StringMap variables = shared;
    variables["RANK"] = std::to_string(rank);
    // As captured on Vertex: `job` is a string of JSON here, and an object in TF_CONFIG.
    variables["CLUSTER_SPEC"] = Format(
        R"({{"cluster":{},"environment":"cloud","task":{{"type":"workerpool{}","index":{}{}}},"job":{}}})",
        cluster, member.pool, member.index, trial, DumpJson(job_json));
    if (roster.size() > 1 || !primary.empty()) {
      variables["TF_CONFIG"] = Format(
          R"({{"cluster":{},"environment":"cloud","task":{{"type":"{}","index":{}{},"cloud":"{}"}},"job":{}}})",
          tensorflow_cluster, TensorFlowRole(member.pool, primary), member.index, trial,
          JobHash(job), job_json);
    }
    for (const node::ProfilerPort& port : node::kProfilerPorts) {
      if (!job.job_spec().tensorboard().empty())
        variables[port.variable] = port.PlaceholderFor(member.Name());
    }
    if (pool.has_python_package_spec())
      variables["OMP_NUM_THREADS"] = std::to_string(std::thread::hardware_concurrency());
    if (spec::WantsTpu(pool.machine_spec())) AddTpuVariables(job, variables);
    return variables;
  };
}

std::string HostnameOf(const vertex::CustomJob& job, const Member& member) {
  return Format("cmle-training-workerpool{}-{}-{}", member.pool, JobHash(job), member.index);
}

std::string ExpandReferences(std::string_view text, const StringMap& variables) {
  std::string expanded;
  for (size_t at = text.find("$("); at != std::string_view::npos; at = text.find("$(")) {
    const bool escaped = at > 0 && text[at - 1] == '$';
    expanded += text.substr(0, at);
    text.remove_prefix(at + 2);
    const std::string_view name = ReferredName(text);
    const bool is_reference = !name.empty();
    const auto value = variables.find(name);
    if (is_reference && !escaped && value != variables.end()) {
      expanded += value->second;
      text.remove_prefix(name.size() + 1);
    } else {
      expanded += is_reference && escaped ? "(" : "$(";
    }
    // References to references double at each step. No program could be given this much anyway.
    if (expanded.size() > (size_t{1} << 18U)) break;
  }
  return expanded.append(text);
}

std::string EscapeReferences(std::string_view text) {
  std::string escaped;
  for (size_t at = text.find("$("); at != std::string_view::npos; at = text.find("$(")) {
    escaped += text.substr(0, at);
    text.remove_prefix(at + 2);
    escaped += ReferredName(text).empty() ? "$(" : "$$(";
  }
  return escaped.append(text);
}

}  // namespace shunter::jobs
