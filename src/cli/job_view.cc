#include "cli/job_view.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <numeric>

#include "base/file.h"
#include "cli/command_line.h"
#include "cli/terminal.h"
#include "cli/tuning_view.h"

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
Status ShowLive(const std::vector<client::LogLine>& lines, bool json, bool quiet) {
  std::string pending;
  int pending_fd = STDOUT_FILENO;
  for (const client::LogLine& line : lines) {
    if (line.stream == "info" || line.stream == "error") continue;  // ReportEnd() says it better.
    if (quiet && line.task != "service") continue;
    const int fd = line.stream == "stdout" && !json ? STDOUT_FILENO : STDERR_FILENO;
    if (fd != pending_fd)
      RETURN_IF_ERROR(WriteAll(std::exchange(pending_fd, fd), std::exchange(pending, "")));
    if (line.stream == "warning") pending += Painted("warning: ", Colour::kYellow, fd);
    pending += line.task == "service" ? line.text : Prefixed(line, fd);
    pending += '\n';
  }
  return WriteAll(pending_fd, pending);
}

Status ShowOutcome(const spec::AnyJob& job, bool json) {
  if (json) RETURN_IF_ERROR(PrintJobJson(job));
  if (!job.tuning || job.tuning->trials().empty()) return OkStatus();
  const std::vector<vertex::Trial> trials(job.tuning->trials().begin(), job.tuning->trials().end());
  const TrialTable table(job.tuning->study_spec(), trials);
  if (!json) RETURN_IF_ERROR(PrintTable(table.Rows(table.Everything())));
  if (!table.best.empty()) Notice(Printable("Best: " + table.DescribeBest()));
  return OkStatus();
}

}  // namespace

std::string StateOf(const vertex::CustomJob& job) {
  return ReplaceAll(vertex::JobState_Name(job.state()), "JOB_STATE_", "");
}

Status PrintJobJson(const spec::AnyJob& job) { return Print(Trim(job.ToJson(/*indented=*/true))); }

std::string Prefixed(const client::LogLine& line, int fd) {
  static constexpr std::array kColours = {Colour::kCyan, Colour::kGreen, Colour::kMagenta,
                                          Colour::kBlue};
  static std::map<std::pair<std::string, int>, std::string> prefixes;
  const std::string source =
      line.trial.empty() ? line.task : Format("trial {} {}", line.trial, line.task);
  std::string& prefix = prefixes[{source, fd}];
  if (prefix.empty()) {
    const size_t number = std::accumulate(source.begin(), source.end(), size_t{0});
    prefix = Painted(Format("[{}] ", source), kColours.at(number % kColours.size()), fd);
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

StatusOr<int> SubmitAndFollow(Context& context, const spec::AnyJob& job, bool quiet) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  std::signal(SIGINT, OnInterrupt);
  client::JobClient::Progress progress;
  ASSIGN_OR_RETURN(progress.job, jobs.Create(job));
  const std::string name = progress.job.common.name();
  const std::string& output = job.common.job_spec().base_output_directory().output_uri_prefix();
  Notice(Format("Submitted {}{}", name, output.empty() ? "" : ", with its output in " + output));

  TuningView view(&progress);
  const auto tell = [&](std::string_view notice) {
    view.Hide();
    Notice(notice);
  };
  const auto show = [&](const std::vector<client::LogLine>& lines) {
    if (!job.tuning) return ShowLive(lines, context.Flags().json, quiet);
    view.Hide();
    return ShowLive(view.Worthwhile(lines), context.Flags().json, quiet);
  };
  const auto is_interrupted = [&] {
    view.Tick();
    return interrupted != 0;
  };
  client::WatchOptions options{.on_lines = show,
                               .on_progress = [&] { view.Update(); },
                               .give_up = is_interrupted,
                               .on_notice = tell};
  Status watched = jobs.Watch(progress, options);
  if (absl::IsCancelled(watched)) {
    RETURN_IF_ERROR(context.Connect().status());
    RETURN_IF_ERROR(jobs.Cancel(name));
    tell("Cancelling the job. Press Ctrl-C again to leave without waiting for it.");
    options.give_up = nullptr;
    watched = jobs.Watch(progress, options);
  }
  view.Hide();
  RETURN_IF_ERROR(watched);
  ASSIGN_OR_RETURN(const spec::AnyJob ended, jobs.Whole(progress.job));
  RETURN_IF_ERROR(ShowOutcome(ended, context.Flags().json));
  return ReportEnd(ended.common);
}

StatusOr<int> SubmitAndLeave(Context& context, const spec::AnyJob& job) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(const spec::AnyJob created, jobs.Create(job));
  RETURN_IF_ERROR(context.Flags().json ? PrintJobJson(created) : Print(created.common.name()));
  return spec::HasEnded(created.common.state()) ? ReportEnd(created.common) : kExitSuccess;
}

}  // namespace shunter::cli
