#pragma once

#include <string>
#include <vector>

#include "cli/context.h"
#include "client/job_client.h"

// How jobs and their logs look on a terminal.
namespace shunter::cli {

// "RUNNING".
std::string StateOf(const vertex::CustomJob& job);
// How long it has run, or ran; "" if it never started.
std::string RunningTimeOf(const vertex::CustomJob& job);
Status PrintJobJson(const spec::AnyJob& job);

// "[workerpool0-0] text", or "[trial 3 workerpool0-0] text", with the replica's own colour if `fd`
// is a terminal.
std::string Prefixed(const client::LogLine& line, int fd);

// Says how a job ended, and returns the exit status for that.
int ReportEnd(const vertex::CustomJob& job);

// Submits the job and shows its output until it ends. The first Ctrl-C cancels it, and the second
// leaves at once.
StatusOr<int> SubmitAndFollow(Context& context, const spec::AnyJob& job, bool quiet = false);
// Submits it and prints its name.
StatusOr<int> SubmitAndLeave(Context& context, const spec::AnyJob& job);

}  // namespace shunter::cli
