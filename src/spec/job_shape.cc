#include "spec/job_shape.h"

namespace shunter::spec {

const std::string& ImageOf(const vertex::WorkerPoolSpec& pool) {
  return pool.has_python_package_spec() ? pool.python_package_spec().executor_image_uri()
                                        : pool.container_spec().image_uri();
}

const google::protobuf::RepeatedPtrField<vertex::EnvVar>& EnvOf(
    const vertex::WorkerPoolSpec& pool) {
  return pool.has_python_package_spec() ? pool.python_package_spec().env()
                                        : pool.container_spec().env();
}

Strings CommandOf(const vertex::WorkerPoolSpec& pool) {
  const bool package = pool.has_python_package_spec();
  const vertex::ContainerSpec& container = pool.container_spec();
  Strings command = package ? Strings{"python3", "-m", pool.python_package_spec().python_module()}
                            : Strings(container.command().begin(), container.command().end());
  const auto& arguments = package ? pool.python_package_spec().args() : container.args();
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

bool HasTask(const vertex::WorkerPoolSpec& pool) {
  return pool.task_case() != vertex::WorkerPoolSpec::TASK_NOT_SET;
}

bool RunsCode(const vertex::WorkerPoolSpec& pool) { return HasTask(pool) && !IsReducerPool(pool); }

bool IsReducerPool(const vertex::WorkerPoolSpec& pool) {
  return Contains(ImageOf(pool), "vertex-ai-restricted/training/reductionserver");
}

bool IsPrebuiltImage(std::string_view image) {
  return MatchesWildcard(image, "*-docker.pkg.dev/vertex-ai/training/*") ||
         MatchesWildcard(image, "*gcr.io/cloud-aiplatform/training/*");
}

bool WantsTpu(const vertex::MachineSpec& machine) {
  const std::string& type = machine.machine_type();
  return vertex::AcceleratorType_Name(machine.accelerator_type()).starts_with("TPU") ||
         type == "cloud-tpu" || type.starts_with("ct") || type.starts_with("tpu");
}

int GpusOf(const vertex::MachineSpec& machine) {
  return WantsTpu(machine) ? 0 : machine.accelerator_count();
}

bool HasEnded(vertex::JobState state) {
  return state == vertex::JOB_STATE_SUCCEEDED || state == vertex::JOB_STATE_FAILED ||
         state == vertex::JOB_STATE_CANCELLED || state == vertex::JOB_STATE_EXPIRED;
}

}  // namespace shunter::spec
