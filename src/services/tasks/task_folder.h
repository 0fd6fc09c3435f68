#pragma once

#include <string>

#include "services/tasks/task.h"

// The files in which a task leaves its outputs. `folder` is the task's, as a path on this machine.
namespace shunter::tasks {

// Makes the folder if the task has outputs, and removes the values of an earlier try. The files of
// its artifacts stay, as on Vertex, since a retry may carry on from them.
Status PrepareFolder(const std::string& folder, const Task& task);

// A job wrote them, so any may be missing, too large, of a wrong type or no file at all.
StatusOr<Outputs> ReadFolder(const std::string& folder, const Task& task);

}  // namespace shunter::tasks
