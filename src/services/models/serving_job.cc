#include "services/models/serving_job.h"

#include "api/resource/fields.h"
#include "api/spec/any_job.h"
#include "api/spec/check_job.h"
#include "api/spec/passed_variables.h"
#include "base/file.h"
#include "services/jobs/vertex_variables.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_prebuilt_server_begin[], embedded_prebuilt_server_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::models {
namespace {

// Linux allows a variable 128 KiB.
constexpr size_t kLargestPlan = 120'000;

Status CheckContainer(const vertex::ModelContainerSpec& container) {
  if (container.image_uri().empty()) {
    return FailedPrecondition(
        "The model has no serving container. Upload it with a containerSpec, whose imageUri may be "
        "\"host\" for this machine's own software.");
  }
  for (const std::string& route : {container.predict_route(), container.health_route()}) {
    const auto is_blank = [](unsigned char c) { return c <= ' '; };
    if (!route.empty() && (!route.starts_with('/') || std::ranges::any_of(route, is_blank)))
      return InvalidArgument("The route {} must begin with \"/\" and hold no space.",
                             Quoted(route));
  }
  for (const vertex::Port& port : container.ports()) {
    if (port.container_port() < 1 || port.container_port() > UINT16_MAX)
      return InvalidArgument("The container's port {} is no port.", port.container_port());
  }
  return OkStatus();
}

void TakeSettings(const vertex::ModelContainerSpec& container, serving::Plan& plan) {
  if (!container.ports().empty()) plan.port = container.ports(0).container_port();
  if (const Nanos limit = resource::FromDuration(container.deployment_timeout()); limit > 0)
    plan.start_limit = std::min(limit, kDay);
  const vertex::Probe& probe = container.health_probe();
  if (probe.period_seconds() > 0) plan.health_period = probe.period_seconds() * kSecond;
  if (probe.timeout_seconds() > 0) plan.health_limit = probe.timeout_seconds() * kSecond;
  if (probe.failure_threshold() > 0) plan.max_health_misses = probe.failure_threshold();
}

StringMap VertexServingVariables(const ServingJob& job) {
  const std::string route =
      Format("/v1/endpoints/{}/deployedModels/{}", job.endpoint_id, job.deployed_model_id);
  const vertex::ModelContainerSpec& container = job.container;
  return {{"AIP_DEPLOYED_MODEL_ID", job.deployed_model_id},
          {"AIP_ENDPOINT_ID", job.endpoint_id},
          {"AIP_FRAMEWORK", "CUSTOM_CONTAINER"},
          {"AIP_HEALTH_ROUTE", container.health_route().empty() ? route : container.health_route()},
          {"AIP_MACHINE_TYPE", job.machine.machine_type()},
          {"AIP_MODE", "PREDICTION"},
          {"AIP_MODE_VERSION", "1.0.0"},
          {"AIP_MODEL_NAME", job.endpoint_id},
          {"AIP_PREDICT_ROUTE",
           container.predict_route().empty() ? route + ":predict" : container.predict_route()},
          {"AIP_PROJECT_NUMBER", Split(job.parent, '/').at(1)},
          {"AIP_STORAGE_URI", job.files},
          {"AIP_VERSION_NAME", job.deployed_model_id}};
}

bool CanRun(const vertex::WorkerPoolSpec& pool, const jobs::Machine& machine) {
  vertex::CustomJobSpec job_spec;
  *job_spec.add_worker_pool_specs() = pool;
  return machine.SoftwareByPool(job_spec).ok();
}

// Like Google's training images, a prebuilt server that cannot be run as an image is replaced by
// this machine's own software. Returns a line for the log.
StatusOr<std::string> StandInIfNeeded(const jobs::Machine& machine, vertex::WorkerPoolSpec& pool) {
  vertex::ContainerSpec& container = *pool.mutable_container_spec();
  const std::string image = container.image_uri();
  const std::string framework = PrebuiltFrameworkOf(image);
  if (framework.empty() || CanRun(pool, machine)) return "";
  if (container.command().empty()) {
    if (framework != "sklearn" && framework != "xgboost") {
      return FailedPrecondition(
          "This service cannot run the image {}, and stands in only for Google's scikit-learn and "
          "XGBoost servers. Install podman or docker, or upload the model with the image \"host\" "
          "and the command of a server.",
          Quoted(image));
    }
    container.clear_args();
    container.add_command("python3");
    container.add_command("-c");
    container.add_command(
        jobs::EscapeReferences({embedded_prebuilt_server_begin, embedded_prebuilt_server_end}));
  }
  // A rule may have mapped it to a virtual environment.
  if (!CanRun(pool, machine)) container.set_image_uri(std::string(spec::kHostImage));
  return Format("The image {} is run as this machine's own software, whose packages may differ.",
                image);
}

void AddVariable(const std::string& name, const std::string& value, vertex::WorkerPoolSpec& pool) {
  vertex::EnvVar& variable = *pool.mutable_container_spec()->add_env();
  variable.set_name(name);
  variable.set_value(value.empty() ? std::string(spec::kEmptyReference) : value);
}

}  // namespace

StatusOr<vertex::CustomJob> CustomJobFor(ServingJob job, const jobs::Machine& machine) {
  RETURN_IF_ERROR(CheckContainer(job.container));
  vertex::CustomJob made;
  made.set_display_name(std::string(FirstCodePoints(job.display_name, spec::kLongestDisplayName)));
  if (job.machine.machine_type().empty()) {
    job.machine.set_machine_type("n1-standard-4");
    (*made.mutable_labels())[std::string(spec::kAnyMachineLabel)] = "true";
  }
  vertex::WorkerPoolSpec pool;
  pool.set_replica_count(1);
  *pool.mutable_machine_spec() = job.machine;
  vertex::ContainerSpec& container = *pool.mutable_container_spec();
  container.set_image_uri(job.container.image_uri());
  *container.mutable_command() = job.container.command();
  *container.mutable_args() = job.container.args();
  ASSIGN_OR_RETURN(job.plan.notice, StandInIfNeeded(machine, pool));
  TakeSettings(job.container, job.plan);

  StringMap own = VertexServingVariables(job);
  own[serving::kPlanVariable] = DumpJson(job.plan);
  if (own[serving::kPlanVariable].size() > kLargestPlan) {
    return InvalidArgument(
        "The input's URIs and modelParameters are over {} bytes together. Use wildcards.",
        kLargestPlan);
  }
  // These come first, so that the model's own can refer to them.
  for (const auto& [name, value] : own) AddVariable(name, jobs::EscapeReferences(value), pool);
  for (const vertex::EnvVar& variable : job.container.env()) {
    if (!own.contains(variable.name()) && variable.name() != "AIP_HTTP_PORT")
      AddVariable(variable.name(), variable.value(), pool);
  }

  vertex::CustomJobSpec& job_spec = *made.mutable_job_spec();
  job_spec.set_service_account(job.service_account);
  *job_spec.add_worker_pool_specs() = pool;
  pool.set_replica_count(job.replicas - 1);
  if (job.replicas > 1) *job_spec.add_worker_pool_specs() = pool;
  return made;
}

std::string PrebuiltFrameworkOf(std::string_view image) {
  const bool is_googles = MatchesWildcard(image, "*-docker.pkg.dev/vertex-ai*/prediction/*") ||
                          MatchesWildcard(image, "*gcr.io/cloud-aiplatform/prediction/*");
  return is_googles ? std::string(Cut(BaseName(image), "-").first) : "";
}

}  // namespace shunter::models
