#pragma once

#include <string>

#include "client/pipeline_run.h"

// How a pipeline run and its tasks look as text.
namespace shunter::cli {

// Such as "running for 3s", "cached" or "failed after 2s, on try 3".
std::string StatusOfTask(const client::RunTask& task, Nanos now);

// Such as "3 succeeded, 1 running". Groups and loops are not counted.
std::string CountTasks(const client::PipelineRun& run);

// A line for each task, indented below its group. A long loop shows only the iterations that run or
// have failed. To keep to `max_lines`, groups that have ended well and tasks at rest are folded
// too.
Strings TreeLines(const client::PipelineRun& run, Nanos now, size_t max_lines = SIZE_MAX);

// The task whose failure came first, and was not that of a task in it. Null if none has failed.
const client::RunTask* FirstFailure(const client::PipelineRun& run);

}  // namespace shunter::cli
