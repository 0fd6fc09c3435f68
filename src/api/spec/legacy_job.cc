#include "api/spec/legacy_job.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "api/spec/check_job.h"
#include "api/spec/legacy_machines.h"
#include "api/spec/ml_engine_rules.h"

namespace shunter::spec {
namespace {

using Input = ml::TrainingInput;

// In the order of Vertex's pools.
struct Role {
  std::string name;
  std::string type;
  int64_t count = 0;
  const ml::ReplicaConfig* config = nullptr;
};
using Roles = std::array<Role, kMaxPools>;

void CheckCustomTier(const Roles& roles, const Site& site) {
  for (const Role& role : roles) {
    if (role.count < 0) site.Field(role.name + "Count").Error("is negative.");
    if (role.count > 0 && role.type.empty()) {
      site.Field(role.name + "Type")
          .Error("is missing, and scaleTier CUSTOM needs it. Give one, such as n1-standard-4.");
    }
  }
}

void ApplyTier(Input::ScaleTier tier, Roles& roles, const Site& site) {
  for (Role& role : roles) {
    const bool is_master = &role == roles.data();
    if (!is_master && role.count != 0) {
      site.Field(role.name + "Count")
          .Error("needs scaleTier CUSTOM, and the tier is {}.", Input::ScaleTier_Name(tier));
    } else if (!role.type.empty()) {
      site.Field(role.name + "Type").Warn("is ignored unless scaleTier is CUSTOM.");
    }
    role.type = tier == Input::BASIC_GPU ? "standard_gpu" : "standard";
    role.count = is_master ? 1 : 0;
  }
  if (tier == Input::BASIC_TPU) roles[0].type = "cloud_tpu";
  if (tier != Input::STANDARD_1 && tier != Input::PREMIUM_1) return;
  roles[1].count = tier == Input::STANDARD_1 ? 4 : 19;
  roles[2].count = tier == Input::STANDARD_1 ? 3 : 11;
}

Roles RolesOf(const Input& input, const Site& site) {
  // NOLINTBEGIN(modernize-use-designated-initializers): a table.
  Roles roles = {
      {{"master", input.master_type(), 1, &input.master_config()},
       {"worker", input.worker_type(), input.worker_count(), &input.worker_config()},
       {"parameterServer", input.parameter_server_type(), input.parameter_server_count(),
        &input.parameter_server_config()},
       {"evaluator", input.evaluator_type(), input.evaluator_count(), &input.evaluator_config()}}};
  // NOLINTEND(modernize-use-designated-initializers)
  if (input.scale_tier() == Input::CUSTOM) {
    CheckCustomTier(roles, site);
  } else {
    ApplyTier(input.scale_tier(), roles, site);
  }
  return roles;
}

class Converter {
 public:
  Converter(const ml::Job& legacy, Diagnostics* diagnostics, Origins* origins)
      : input_(legacy.training_input()), site_(diagnostics, "trainingInput"), origins_(origins) {}

  void AddPools(vertex::CustomJobSpec& spec) {
    const Roles roles = RolesOf(input_, site_);
    // There a TPU was a worker that the master drove. On Vertex the code runs on the TPU's host.
    const bool drives_tpu = roles[1].type == "cloud_tpu" && roles[1].count == 1;
    for (int i = 0; i < kMaxPools; ++i) {
      if (roles.at(i).count <= 0 || (drives_tpu && i == 1)) continue;
      while (spec.worker_pool_specs_size() <= i) spec.add_worker_pool_specs();
      const std::string path = Format("jobSpec.workerPoolSpecs[{}]", i);
      vertex::WorkerPoolSpec& pool = *spec.mutable_worker_pool_specs(i);
      pool.set_replica_count(roles.at(i).count);
      From(path + ".replicaCount", roles.at(i).name + "Count");
      SetMachine(roles.at(drives_tpu && i == 0 ? 1 : i), path, pool);
      SetTask(roles.at(i), path, pool);
    }
  }

  void AddSettings(vertex::CustomJob& job) {
    vertex::CustomJobSpec& spec = *job.mutable_job_spec();
    if (!input_.job_dir().empty())
      spec.mutable_base_output_directory()->set_output_uri_prefix(input_.job_dir());
    if (input_.scheduling().has_max_running_time())
      *spec.mutable_scheduling()->mutable_timeout() = input_.scheduling().max_running_time();
    if (input_.scheduling().has_max_wait_time() || input_.scheduling().priority() != 0)
      site_.Field("scheduling").Note("has maxWaitTime or priority, which have no effect.");
    if (input_.has_encryption_config())
      job.mutable_encryption_spec()->set_kms_key_name(input_.encryption_config().kms_key_name());
    spec.set_network(input_.network());
    spec.set_service_account(input_.service_account());
    spec.set_enable_web_access(input_.enable_web_access());
    From("jobSpec.baseOutputDirectory.outputUriPrefix", "jobDir");
    From("jobSpec.scheduling.timeout", "scheduling.maxRunningTime");
    From("jobSpec.network", "network");
    From("jobSpec.serviceAccount", "serviceAccount");
  }

  vertex::HyperparameterTuningJob Tuning() {
    const ml::HyperparameterSpec& legacy = input_.hyperparameters();
    vertex::HyperparameterTuningJob job;
    job.set_max_trial_count(legacy.max_trials() == 0 ? 1 : legacy.max_trials());
    job.set_parallel_trial_count(
        std::min(legacy.max_parallel_trials() == 0 ? 1 : legacy.max_parallel_trials(),
                 std::max(job.max_trial_count(), 1)));
    job.set_max_failed_trial_count(legacy.max_failed_trials());
    vertex::StudySpec& study = *job.mutable_study_spec();
    vertex::StudySpec::MetricSpec& metric = *study.add_metrics();
    const std::string& tag = legacy.hyperparameter_metric_tag();
    metric.set_metric_id(tag.empty() ? std::string(kDefaultLegacyMetric) : tag);
    metric.set_goal(legacy.goal() == ml::HyperparameterSpec::MINIMIZE
                        ? vertex::StudySpec::MetricSpec::MINIMIZE
                        : vertex::StudySpec::MetricSpec::MAXIMIZE);
    vertex::StudySpec::Algorithm algorithm{};
    vertex::StudySpec::Algorithm_Parse(ml::HyperparameterSpec::Algorithm_Name(legacy.algorithm()),
                                       &algorithm);
    study.set_algorithm(algorithm);
    if (legacy.enable_trial_early_stopping()) study.mutable_median_automated_stopping_spec();
    for (int i = 0; i < legacy.params_size(); ++i) AddParameter(i, *study.add_parameters());
    From("maxTrialCount", "hyperparameters.maxTrials");
    From("parallelTrialCount", "hyperparameters.maxParallelTrials");
    From("maxFailedTrialCount", "hyperparameters.maxFailedTrials");
    From("studySpec.metrics[0].metricId", "hyperparameters.hyperparameterMetricTag");
    From("studySpec.parameters", "hyperparameters.params");
    return job;
  }

 private:
  void From(const std::string& path, const std::string& field) {
    (*origins_)[path] = site_.Field(field).Path();
  }

  void SetMachine(const Role& role, const std::string& path, vertex::WorkerPoolSpec& pool) {
    *pool.mutable_machine_spec() =
        LegacyMachine(role.type.empty() ? "standard" : role.type, role.config->accelerator_config(),
                      site_.Field(role.name + "Type"));
    if (const auto& disk = role.config->disk_config(); role.config->has_disk_config()) {
      pool.mutable_disk_spec()->set_boot_disk_type(disk.boot_disk_type());
      pool.mutable_disk_spec()->set_boot_disk_size_gb(disk.boot_disk_size_gb());
    }
    From(path + ".machineSpec", role.name + "Type");
    From(path + ".machineSpec.machineType", role.name + "Type");
    From(path + ".machineSpec.acceleratorType", role.name + "Config.acceleratorConfig.type");
    From(path + ".machineSpec.acceleratorCount", role.name + "Config.acceleratorConfig.count");
    From(path + ".diskSpec", role.name + "Config.diskConfig");
  }

  void SetTask(const Role& role, const std::string& path, vertex::WorkerPoolSpec& pool) {
    const ml::ReplicaConfig& own = *role.config;
    const bool inherits = own.image_uri().empty();
    const std::string& image = inherits ? input_.master_config().image_uri() : own.image_uri();
    const std::string config = (inherits ? "master" : role.name) + "Config";
    bool is_chief = input_.use_chief_in_tf_config();
    if (!image.empty() && input_.python_module().empty()) {
      const bool as_master =
          inherits && own.container_command().empty() && own.container_args().empty();
      const ml::ReplicaConfig& start = as_master ? input_.master_config() : own;
      pool.mutable_container_spec()->set_image_uri(image);
      *pool.mutable_container_spec()->mutable_command() = start.container_command();
      *pool.mutable_container_spec()->mutable_args() = start.container_args();
    } else {
      vertex::PythonPackageSpec& package = *pool.mutable_python_package_spec();
      package.set_executor_image_uri(
          image.empty() ? RuntimeImage(input_.runtime_version(), pool.machine_spec()) : image);
      *package.mutable_package_uris() = input_.package_uris();
      package.set_python_module(input_.python_module());
      is_chief = is_chief || IsRuntimeAtLeast(input_.runtime_version(), 2, 1);
    }
    auto& arguments = MutableArgsOf(pool);
    arguments.MergeFrom(input_.args());
    if (!input_.job_dir().empty()) {
      *arguments.Add() = kJobDirFlag;
      *arguments.Add() = input_.job_dir();
    }
    SetVariable(pool, kMlEngineVariable, is_chief ? "chief" : "master");
    From(path + ".containerSpec.imageUri", config + ".imageUri");
    From(path + ".containerSpec.command", config + ".containerCommand");
    From(path + ".containerSpec.args", "args");
    (*origins_)[path + ".pythonPackageSpec"] = site_.Path();
    From(path + ".pythonPackageSpec.executorImageUri", config + ".imageUri");
  }

  void AddParameter(int index, vertex::StudySpec::ParameterSpec& parameter) {
    const ml::ParameterSpec& legacy = input_.hyperparameters().params(index);
    const std::string field = Format("hyperparameters.params[{}]", index);
    const std::string path = Format("studySpec.parameters[{}]", index);
    parameter.set_parameter_id(legacy.parameter_name());
    // The two enumerations have the same numbers.
    parameter.set_scale_type(
        static_cast<vertex::StudySpec::ParameterSpec::ScaleType>(legacy.scale_type()));
    const auto whole = [&](double bound, const char* name) {
      if (std::abs(bound) < 9e15 && bound == std::floor(bound)) return static_cast<int64_t>(bound);
      site_.Field(field).Field(name).Error("must be a whole number, since the type is INTEGER.");
      return int64_t{1};
    };
    if (legacy.type() == ml::ParameterSpec::DOUBLE) {
      parameter.mutable_double_value_spec()->set_min_value(legacy.min_value());
      parameter.mutable_double_value_spec()->set_max_value(legacy.max_value());
    } else if (legacy.type() == ml::ParameterSpec::INTEGER) {
      parameter.mutable_integer_value_spec()->set_min_value(whole(legacy.min_value(), "minValue"));
      parameter.mutable_integer_value_spec()->set_max_value(whole(legacy.max_value(), "maxValue"));
    } else if (legacy.type() == ml::ParameterSpec::DISCRETE) {
      *parameter.mutable_discrete_value_spec()->mutable_values() = legacy.discrete_values();
    } else if (legacy.type() == ml::ParameterSpec::CATEGORICAL) {
      *parameter.mutable_categorical_value_spec()->mutable_values() = legacy.categorical_values();
      parameter.clear_scale_type();
    } else {
      site_.Field(field).Field("type").Error(
          "is missing. Give DOUBLE, INTEGER, CATEGORICAL or DISCRETE.");
      parameter.mutable_double_value_spec()->set_min_value(1);
      parameter.mutable_double_value_spec()->set_max_value(2);
    }
    From(path + ".parameterId", field + ".parameterName");
    From(path + ".doubleValueSpec", field);
    From(path + ".integerValueSpec", field);
    From(path + ".discreteValueSpec.values", field + ".discreteValues");
    From(path + ".categoricalValueSpec.values", field + ".categoricalValues");
  }

  const Input& input_;
  Site site_;
  Origins* origins_;
};

}  // namespace

std::string AsLegacyJobId(std::string_view name) {
  std::string id(name);
  std::ranges::replace_if(id, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  if (id.empty() || !absl::ascii_isalpha(id[0])) id.insert(0, "job_");
  return id.substr(0, kLongestDisplayName);
}

vertex::HyperparameterTuningJob WithVertexMetricIds(vertex::HyperparameterTuningJob job) {
  for (auto& metric : *job.mutable_study_spec()->mutable_metrics())
    metric.set_metric_id(ReplaceAll(metric.metric_id(), " ", "_"));
  return job;
}

std::string PreviousJobIdOf(const JobDraft& draft) {
  return JsonString(JsonField(JsonField(draft.original, "trainingInput"), "hyperparameters"),
                    "resumePreviousJobId");
}

Status RefuseResumingOnVertex(const JobDraft& draft) {
  const std::string id = PreviousJobIdOf(draft);
  if (id.empty()) return OkStatus();
  return InvalidArgument(
      "resumePreviousJobId is {}, and a Vertex job cannot go on from another. Remove it to begin a "
      "new search, or run the file as it is on shunter's service.",
      Quoted(id));
}

AnyJob ConvertLegacy(const ml::Job& legacy, Diagnostics& diagnostics, Origins& origins) {
  const std::string& id = legacy.job_id();
  if (!id.empty() && id != AsLegacyJobId(id)) {
    Site(&diagnostics, "jobId")
        .Error(R"(is {}. Use a letter and then letters, digits and "_", as in {}.)", Quoted(id),
               Quoted(AsLegacyJobId(id)));
  }
  AnyJob job;
  job.common.set_display_name(id);
  *job.common.mutable_labels() = legacy.labels();
  origins["displayName"] = "jobId";
  Converter converter(legacy, &diagnostics, &origins);
  converter.AddPools(*job.common.mutable_job_spec());
  converter.AddSettings(job.common);
  if (legacy.training_input().has_hyperparameters()) job.tuning = converter.Tuning();
  return job;
}

}  // namespace shunter::spec
