#include "cli/job_view.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <numeric>

#include "base/file.h"
#include "cli/command_line.h"
#include "cli/terminal.h"
#include "resource/fields.h"

namespace shunter::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;  // NOLINT(*-non-const-global-variables)

void OnInterrupt(int signal) {
  if (interrupted != 0) {
    constexpr std::string_view kFarewell =
        "\nLeft without waiting. `shunter jobs list` shows whether the job has ended.\n";
    [[maybe_unused]] const ssize_t ignored =
        write(STDERR_FILENO, kFarewell.data(), kFarewell.size());
    _exit(128 + signal);
  }
  interrupted = 1;
}

// Each stream keeps to its own, as if the program ran here; with --json, standard output is the
// job's.
Status ShowLive(const std::vector<client::LogLine>& lines, bool json) {
  std::string pending;
  int pending_fd = STDOUT_FILENO;
  for (const client::LogLine& line : lines) {
    if (line.stream == "info" || line.stream == "error") continue;  // ReportEnd() says it better.
    const int fd = line.stream == "stdout" && !json ? STDOUT_FILENO : STDERR_FILENO;
    if (fd != pending_fd)
      RETURN_IF_ERROR(WriteAll(std::exchange(pending_fd, fd), std::exchange(pending, "")));
    pending += line.stream == "warning" ? Painted("warning: ", Colour::kYellow, fd) + line.text
                                        : Prefixed(line, fd);
    pending += '\n';
  }
  return WriteAll(pending_fd, pending);
}

}  // namespace

std::string StateOf(const vertex::CustomJob& job) {
  return ReplaceAll(vertex::JobState_Name(job.state()), "JOB_STATE_", "");
}

std::string RunningTimeOf(const vertex::CustomJob& job) {
  if (!job.has_start_time()) return "";
  const Nanos end = job.has_end_time() ? resource::FromTimestamp(job.end_time()) : NowNanos();
  return FormatDuration(end - resource::FromTimestamp(job.start_time()));
}

Status PrintJobJson(const vertex::CustomJob& job) {
  return Print(Trim(resource::ToJson(job, /*indented=*/true)));
}

std::string Prefixed(const client::LogLine& line, int fd) {
  static constexpr std::array kColours = {Colour::kCyan, Colour::kGreen, Colour::kMagenta,
                                          Colour::kBlue};
  static std::map<std::pair<std::string, int>, std::string> prefixes;
  std::string& prefix = prefixes[{line.task, fd}];
  if (prefix.empty()) {
    const size_t number = std::accumulate(line.task.begin(), line.task.end(), size_t{0});
    prefix = Painted(Format("[{}] ", line.task), kColours.at(number % kColours.size()), fd);
  }
  return prefix + line.text;
}

int ReportEnd(const vertex::CustomJob& job) {
  const std::string id = BaseName(job.name());
  if (job.state() == vertex::JOB_STATE_SUCCEEDED) {
    Notice(Format("Job {} succeeded in {}.", id, RunningTimeOf(job)));
    return kExitSuccess;
  }
  if (job.error().code() == static_cast<int>(StatusCode::kCancelled)) {
    Notice(Format("Job {} was cancelled.", id));
  } else {
    Failure(Format("Job {} {}. {}", id,
                   job.state() == vertex::JOB_STATE_FAILED ? "failed" : "was cancelled",
                   job.error().message()));
  }
  return kExitFailure;
}

StatusOr<int> SubmitAndFollow(Context& context, const vertex::CustomJob& job) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  std::signal(SIGINT, OnInterrupt);
  client::JobClient::Progress progress;
  ASSIGN_OR_RETURN(progress.job, jobs.Create(job));
  const std::string& output = job.job_spec().base_output_directory().output_uri_prefix();
  Notice(Format("Submitted {}{}", progress.job.name(),
                output.empty() ? "" : ", with its output in " + output));

  client::WatchOptions options{
      .on_lines = [&](const auto& lines) { return ShowLive(lines, context.Flags().json); },
      .give_up = [] { return interrupted != 0; },
      .on_notice = Notice};
  Status watched = jobs.Watch(progress, options);
  if (absl::IsCancelled(watched)) {
    RETURN_IF_ERROR(context.Connect().status());
    RETURN_IF_ERROR(jobs.Cancel(progress.job.name()));
    Notice("Cancelling the job. Press Ctrl-C again to leave without waiting for it.");
    options.give_up = nullptr;
    watched = jobs.Watch(progress, options);
  }
  RETURN_IF_ERROR(watched);
  if (context.Flags().json) RETURN_IF_ERROR(PrintJobJson(progress.job));
  return ReportEnd(progress.job);
}

StatusOr<int> SubmitAndLeave(Context& context, const vertex::CustomJob& job) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const vertex::CustomJob created, jobs.Create(job));
  RETURN_IF_ERROR(context.Flags().json ? PrintJobJson(created) : Print(created.name()));
  return spec::HasEnded(created.state()) ? ReportEnd(created) : kExitSuccess;
}

}  // namespace shunter::cli
