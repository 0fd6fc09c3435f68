#pragma once

#include <string>
#include <string_view>

#include "services/tasks/task.h"

namespace shunter::tasks {

// In a task's folder, beside a file for each output parameter.
inline constexpr std::string_view kExecutorOutputFile = "executor_output.json";

// What a task's program is told of its inputs, and of where its outputs go, as {{$}} gives it.
// INVALID_ARGUMENT if an output's name could not be that of a file in the task's folder.
StatusOr<Json> ExecutorInputOf(const Run& run, const Task& task);

pipeline::Facts FactsOf(const Run& run, const Task& task);

// The same input for expanding a job's command. A job replaces `$(NAME)` in its command, which must
// not happen to a value. The parameters named in `kept` stay as they are.
Json WithEscapedValues(Json executor_input, const Strings& kept = {});

}  // namespace shunter::tasks
