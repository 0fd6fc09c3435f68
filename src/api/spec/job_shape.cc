#include "api/spec/job_shape.h"

#include <algorithm>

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

google::protobuf::RepeatedPtrField<vertex::EnvVar>& MutableEnvOf(vertex::WorkerPoolSpec& pool) {
  return pool.has_python_package_spec() ? *pool.mutable_python_package_spec()->mutable_env()
                                        : *pool.mutable_container_spec()->mutable_env();
}

std::string VariableOf(const vertex::WorkerPoolSpec& pool, std::string_view name) {
  const auto found = std::ranges::find(EnvOf(pool), name, &vertex::EnvVar::name);
  return found == EnvOf(pool).end() ? "" : found->value();
}

void SetVariable(vertex::WorkerPoolSpec& pool, std::string_view name, std::string_view value) {
  auto& variables = MutableEnvOf(pool);
  const auto found = std::ranges::find(variables, name, &vertex::EnvVar::name);
  vertex::EnvVar& variable = found == variables.end() ? *variables.Add() : *found;
  variable.set_name(std::string(name));
  variable.set_value(std::string(value));
}

void RemoveVariable(vertex::WorkerPoolSpec& pool, std::string_view name) {
  auto& variables = MutableEnvOf(pool);
  const auto removed = std::ranges::remove(variables, name, &vertex::EnvVar::name);
  variables.erase(removed.begin(), removed.end());
}

const google::protobuf::RepeatedPtrField<std::string>& ArgsOf(const vertex::WorkerPoolSpec& pool) {
  return pool.has_python_package_spec() ? pool.python_package_spec().args()
                                        : pool.container_spec().args();
}

google::protobuf::RepeatedPtrField<std::string>& MutableArgsOf(vertex::WorkerPoolSpec& pool) {
  return pool.has_python_package_spec() ? *pool.mutable_python_package_spec()->mutable_args()
                                        : *pool.mutable_container_spec()->mutable_args();
}

std::vector<std::string*> WordsOf(vertex::WorkerPoolSpec& pool) {
  if (!HasTask(pool)) return {};
  auto& first = pool.has_python_package_spec()
                    ? *pool.mutable_python_package_spec()->mutable_package_uris()
                    : *pool.mutable_container_spec()->mutable_command();
  std::vector<std::string*> words(first.pointer_begin(), first.pointer_end());
  words.insert(words.end(), MutableArgsOf(pool).pointer_begin(), MutableArgsOf(pool).pointer_end());
  for (vertex::EnvVar& variable : MutableEnvOf(pool)) words.push_back(variable.mutable_value());
  return words;
}

Strings CommandOf(const vertex::WorkerPoolSpec& pool) {
  const bool package = pool.has_python_package_spec();
  const vertex::ContainerSpec& container = pool.container_spec();
  Strings command = package ? Strings{"python3", "-m", pool.python_package_spec().python_module()}
                            : Strings(container.command().begin(), container.command().end());
  command.insert(command.end(), ArgsOf(pool).begin(), ArgsOf(pool).end());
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
