#pragma once

#include "api/spec/machine_table.h"
#include "services/tasks/task.h"

namespace shunter::tasks {

using Labels = google::protobuf::Map<std::string, std::string>;

// Adds the run's labels to those of a child that has none of the same name, and marks it as the
// task's.
void AddLabels(const Run& run, const Task& task, Labels& labels);

// Tells each pool that runs code that it is part of a pipeline.
void AddRunVariable(const Run& run, vertex::CustomJobSpec& job_spec);

// The custom job that runs the task's container.
StatusOr<vertex::CustomJob> JobOfTask(const Run& run, const Task& task, const Json& executor_input,
                                      const spec::MachineTable& machines);

}  // namespace shunter::tasks
