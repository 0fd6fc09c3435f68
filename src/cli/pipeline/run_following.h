#pragma once

#include "cli/context.h"
#include "client/pipeline_client.h"

namespace shunter::cli {

// Shows a run until it ends: as a live tree on a terminal, and else as a line for each change. The
// first Ctrl-C after CatchInterrupts() cancels it. Returns the exit status.
StatusOr<int> FollowRun(Context& context, const spec::AnyJob& summary, bool quiet);

// Says how a run ended, with the task that failed first, and returns the exit status for that.
int ReportRunEnd(const Context& context, client::JobClient& jobs, const client::PipelineRun& run);

Status PrintRunJson(const client::JobClient& jobs, const spec::AnyJob& summary);
// Adds a row for each value that a PipelineJob gives its pipeline.
void DescribeParameters(const Json& pipeline_job, std::vector<Strings>& rows);
// The same for what the pipeline gave back.
void DescribeResults(const client::PipelineRun& run, std::vector<Strings>& rows);

}  // namespace shunter::cli
