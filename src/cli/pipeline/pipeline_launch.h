#pragma once

#include "cli/launch/launch.h"
#include "cli/launch/launch_plan.h"
#include "cli/pipeline/pipeline_flags.h"

namespace shunter::cli {

// The PipelineJob for a file that has no errors, with its inputs checked, a root and a name. Of
// `launch`, it heeds --name, --output and --staging-bucket.
StatusOr<Json> PreparedRun(Context& context, pipeline::PipelineFile file, const LaunchFlags& launch,
                           const PipelineFlags& flags);

// Shows that PipelineJob, and `more` rows, and asks whether to send it to Vertex.
Status ApproveRun(Context& context, const std::string& parent, const Json& job,
                  const std::vector<Strings>& more = {});

// `shunter run FILE`. Returns the exit status. For Google's service it first shows the run and
// asks.
StatusOr<int> LaunchPipeline(Context& context, pipeline::PipelineFile file,
                             const LaunchFlags& launch, const PipelineFlags& flags,
                             Attention attention);

// `shunter jobs retry RUN`. With `resume`, the tasks that succeeded in it are not run again.
StatusOr<int> RetryRun(Context& context, const spec::AnyJob& run, bool resume, Attention attention);

}  // namespace shunter::cli
