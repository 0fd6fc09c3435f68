#include "cli/views/following.h"

#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "cli/command_line.h"
#include "cli/terminal.h"
#include "cli/views/job_files.h"
#include "cli/views/job_view.h"
#include "cli/views/tuning_view.h"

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
Status ShowLive(const std::vector<client::LogLine>& lines, bool json, bool quiet,
                const std::function<bool(const client::LogLine&)>& is_shown = nullptr) {
  std::string pending;
  int pending_fd = STDOUT_FILENO;
  for (const client::LogLine& line : lines) {
    if (line.stream == "info" || line.stream == "error") continue;  // ReportEnd() says it better.
    if ((quiet && line.task != "service") || (is_shown && !is_shown(line))) continue;
    const int fd = line.stream == "stdout" && !json ? STDOUT_FILENO : STDERR_FILENO;
    if (fd != pending_fd)
      RETURN_IF_ERROR(WriteAll(std::exchange(pending_fd, fd), std::exchange(pending, "")));
    if (line.stream == "warning") pending += Painted("warning: ", Colour::kYellow, fd);
    if (line.task != "service") pending += PrefixOf(line, fd);
    pending.append(line.text).push_back('\n');
  }
  return WriteAll(pending_fd, pending);
}

Status ShowTrials(client::Connection& connection, const spec::AnyJob& job, bool json) {
  if (!job.tuning || job.tuning->trials().empty()) return OkStatus();
  const client::Search search = client::SearchOf(job);
  const TrialTable table(search.spec, search.trials);
  if (!json) RETURN_IF_ERROR(PrintTrials(connection, search, table.Everything()));
  if (!table.best.empty()) Notice(Printable("Best: " + table.DescribeBest()));
  return OkStatus();
}

// With --json the result is of the kind that the user submitted: `owner`, if there is one.
StatusOr<int> Conclude(client::Connection& connection, const spec::AnyJob& job,
                       const std::string& owner, bool json) {
  Json whole;
  if (Contains(owner, "/locations/")) {
    ASSIGN_OR_RETURN(whole, client::AwaitPipeline(connection, owner));
  } else if (json && !owner.empty()) {
    ASSIGN_OR_RETURN(whole, connection.Call("GET", "/v1/" + owner));
    whole["name"] = job.common.name();
  }
  if (json) RETURN_IF_ERROR(whole.is_null() ? PrintJobJson(job) : Print(DumpJson(whole, 2)));
  RETURN_IF_ERROR(ShowTrials(connection, job, json));
  client::StorageClient storage(&connection);
  ReportKeptFiles(storage, job);
  const int exit_status = ReportEnd(job.common);
  if (exit_status == kExitSuccess && whole.contains("error"))
    return Aborted("The pipeline failed. {}", JsonString(whole["error"], "message"));
  if (const std::string model = JsonString(JsonField(whole, "modelToUpload"), "name");
      !model.empty())
    Notice("Registered " + model);
  return exit_status;
}

}  // namespace

void CatchInterrupts() { std::signal(SIGINT, OnInterrupt); }

bool WasInterrupted() { return interrupted != 0; }

StatusOr<int> Follow(Context& context, const client::Submitted& submitted, bool quiet) {
  return FollowFrom(context, {.job = submitted.job}, submitted.owner, quiet);
}

StatusOr<int> FollowFrom(Context& context, client::JobClient::Progress progress,
                         const std::string& owner, bool quiet,
                         const std::function<bool(const client::LogLine&)>& is_shown) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  TuningView view(&progress);
  const auto tell = [&](std::string_view notice) {
    view.Hide();
    Notice(notice);
  };
  const auto show = [&](const std::vector<client::LogLine>& lines) {
    if (!progress.job.tuning) return ShowLive(lines, context.Flags().json, quiet, is_shown);
    view.Hide();
    return ShowLive(view.Worthwhile(lines), context.Flags().json, quiet);
  };
  const auto is_interrupted = [&] {
    view.Tick();
    return WasInterrupted();
  };
  client::WatchOptions options{.on_lines = show,
                               .lines_are_optional = true,
                               .on_progress = [&] { view.Update(); },
                               .give_up = is_interrupted,
                               .on_notice = tell};
  Status watched = jobs.Watch(progress, options);
  if (absl::IsCancelled(watched)) {
    RETURN_IF_ERROR(context.Connect().status());
    RETURN_IF_ERROR(jobs.Cancel(progress.job.common.name()));
    tell("Cancelling the job. Press Ctrl-C again to leave without waiting for it.");
    options.give_up = nullptr;
    watched = jobs.Watch(progress, options);
  }
  view.Hide();
  RETURN_IF_ERROR(watched);
  ASSIGN_OR_RETURN(const spec::AnyJob ended, jobs.Whole(progress.job));
  return Conclude(jobs.Api(), ended, owner, context.Flags().json);
}

}  // namespace shunter::cli
