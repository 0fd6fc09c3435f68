#pragma once

#include <functional>
#include <string>

#include "cli/context.h"
#include "client/pipeline_client.h"

// What the `jobs` commands do for a pipeline run.
namespace shunter::cli {

Status DescribeRun(Context& context, client::JobClient& jobs, const spec::AnyJob& summary);

// Prints it as a file that runs again.
Status ExportRun(const client::JobClient& jobs, const spec::AnyJob& summary);

// Calls `show` with each job of the tasks that `task_name` names, or of all tasks if it is empty.
// With `follow` it goes on to those that start later.
using JobShower = std::function<Status(const client::RunTask&, const spec::AnyJob&)>;
Status ForEachJobOfRun(client::JobClient& jobs, const spec::AnyJob& summary,
                       const std::string& task_name, bool follow, const JobShower& show);

// Copies each task's output artifacts to FOLDER/TASK/, also those that it took from the cache.
Status DownloadRun(client::JobClient& jobs, const spec::AnyJob& summary, const std::string& folder,
                   bool dry_run);

}  // namespace shunter::cli
