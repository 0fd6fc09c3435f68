#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cli/context.h"
#include "client/job_client.h"
#include "resource/fields.h"

// How jobs and their logs look on a terminal.
namespace shunter::cli {

// "RUNNING".
std::string StateOf(const vertex::CustomJob& job);
// How long a job or a trial has run, or ran; "" if it never started.
std::string RunningTimeOf(const auto& run) {
  if (!run.has_start_time()) return "";
  const Nanos end = run.has_end_time() ? resource::FromTimestamp(run.end_time()) : NowNanos();
  return FormatDuration(std::max<Nanos>(end - resource::FromTimestamp(run.start_time()), 0));
}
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
