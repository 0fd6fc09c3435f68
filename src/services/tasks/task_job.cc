#include "services/tasks/task_job.h"

#include "api/pipeline/labels.h"
#include "api/spec/any_job.h"
#include "api/spec/check_job.h"
#include "api/spec/passed_variables.h"
#include "api/spec/priority.h"
#include "api/spec/stock_images.h"
#include "base/file.h"
#include "services/tasks/executor_input.h"
#include "services/tasks/task_machine.h"

namespace shunter::tasks {
namespace {

constexpr const char* kBillingLabel = "vertex-ai-pipelines-run-billing-id";
constexpr size_t kLongestLabelValue = 63;

// Without shunter's marks of the run itself, such as who submitted it.
StringMap RunLabelsOf(const Run& run) {
  StringMap labels = run.labels;
  std::erase_if(labels, [](const auto& label) {
    return label.first.starts_with("shunter_") && label.first != spec::kPriorityLabel;
  });
  labels[kBillingLabel] = run.facts.job_uuid;
  return labels;
}

StatusOr<pipeline::Resources> ResourcesOf(const pipeline::Container& container,
                                          const Json& executor_input,
                                          const pipeline::Facts& facts) {
  pipeline::Resources resources = container.resources;
  for (std::string* text :
       {&resources.cpu_limit, &resources.memory_limit, &resources.cpu_request,
        &resources.memory_request, &resources.accelerator_type, &resources.accelerator_count}) {
    ASSIGN_OR_RETURN(*text, pipeline::ExpandText(*text, executor_input, facts));
    // It came from an optional parameter that has no value.
    if (*text == "null") text->clear();
  }
  return resources;
}

StatusOr<vertex::ContainerSpec> ContainerOf(const pipeline::Container& container,
                                            const Json& executor_input,
                                            const pipeline::Facts& facts) {
  vertex::ContainerSpec spec;
  ASSIGN_OR_RETURN(*spec.mutable_image_uri(),
                   pipeline::ExpandText(container.image, executor_input, facts));
  const Json escaped = WithEscapedValues(executor_input);
  ASSIGN_OR_RETURN(const Strings command,
                   pipeline::ExpandArguments(container.command, escaped, facts));
  ASSIGN_OR_RETURN(const Strings args, pipeline::ExpandArguments(container.args, escaped, facts));
  spec.mutable_command()->Assign(command.begin(), command.end());
  spec.mutable_args()->Assign(args.begin(), args.end());
  for (const pipeline::Container::Variable& variable : container.env) {
    ASSIGN_OR_RETURN(const std::string value, pipeline::ExpandText(variable.value, escaped, facts));
    vertex::EnvVar& added = *spec.add_env();
    added.set_name(variable.name);
    added.set_value(value.empty() ? std::string(spec::kEmptyReference) : value);
  }
  return spec;
}

}  // namespace

void AddLabels(const Run& run, const Task& task, Labels& labels) {
  for (const auto& [name, value] : RunLabelsOf(run)) labels.insert({name, value});
  labels[std::string(pipeline::kRunLabel)] =
      BaseName(run.facts.job_resource_name).substr(0, kLongestLabelValue);
  labels[std::string(kTaskLabel)] = std::to_string(task.id);
}

void AddRunVariable(const Run& run, vertex::CustomJobSpec& job_spec) {
  const std::string labels = DumpJson(RunLabelsOf(run));
  for (vertex::WorkerPoolSpec& pool : *job_spec.mutable_worker_pool_specs()) {
    if (spec::RunsCode(pool)) spec::SetVariable(pool, spec::kRunLabelsVariable, labels);
  }
}

StatusOr<vertex::CustomJob> JobOfTask(const Run& run, const Task& task, const Json& executor_input,
                                      const spec::MachineTable& machines) {
  const pipeline::Container& container = *task.component->AsContainer();
  const pipeline::Facts facts = FactsOf(run, task);
  vertex::CustomJob job;
  const std::string name = Format("{}-{}", BaseName(facts.job_resource_name), task.name);
  job.set_display_name(std::string(FirstCodePoints(name, spec::kLongestDisplayName)));

  vertex::CustomJobSpec& job_spec = *job.mutable_job_spec();
  job_spec.set_persistent_resource_id(facts.persistent_resource_id);
  vertex::WorkerPoolSpec& pool = *job_spec.add_worker_pool_specs();
  pool.set_replica_count(1);
  ASSIGN_OR_RETURN(*pool.mutable_container_spec(), ContainerOf(container, executor_input, facts));
  ASSIGN_OR_RETURN(const auto resources, ResourcesOf(container, executor_input, facts));
  RETURN_IF_ERROR(ChooseMachine(resources, machines, pool));
  AddRunVariable(run, job_spec);

  AddLabels(run, task, *job.mutable_labels());
  if (resources.memory_limit.empty())
    (*job.mutable_labels())[std::string(spec::kAnyMachineLabel)] = "true";
  return job;
}

}  // namespace shunter::tasks
