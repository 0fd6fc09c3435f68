#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "api/resource/fields.h"
#include "cli/context.h"

// How jobs and their logs look on a terminal.
namespace shunter::cli {

// No member's name has brackets.
inline std::string ShownMember(const std::string& member) {
  return member.empty() ? "(service)" : member;
}

// To the second.
std::string TimeOf(const google::protobuf::Timestamp& time);
// How long a job or a trial has run, or ran; "" if it never started.
std::string RunningTimeOf(const auto& run) {
  if (!run.has_start_time()) return "";
  const Nanos end = run.has_end_time() ? resource::FromTimestamp(run.end_time()) : NowNanos();
  return FormatDuration(std::max<Nanos>(end - resource::FromTimestamp(run.start_time()), 0));
}
Status PrintJobJson(const spec::AnyJob& job);
// As a file that makes the job again, in YAML unless `json`.
Status PrintJobFile(const spec::AnyJob& job, bool json);
// Adds rows for its output folder, its labels, and each pool's machines and command.
void DescribeWork(const vertex::CustomJob& job, std::vector<Strings>& rows);

// "[workerpool0-0] ", or "[trial 3 workerpool0-0] ", with the replica's own colour if `fd`
// is a terminal.
const std::string& PrefixOf(const client::LogLine& line, int fd);

// Says how a job ended, and returns the exit status for that.
int ReportEnd(const vertex::CustomJob& job);

}  // namespace shunter::cli
