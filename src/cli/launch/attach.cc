#include "cli/launch/attach.h"

#include <csignal>
#include <cstdlib>
#include <future>

#include "api/spec/attached_job.h"
#include "base/mutex.h"
#include "base/process.h"
#include "cli/terminal.h"
#include "cli/views/following.h"
#include "cli/views/remote_terminal.h"

namespace shunter::cli {
namespace {

constexpr std::string_view kPrimaryName = "workerpool0-0";

// The job's log is shown as ever, less the primary's lines once they come through its terminal.
class Attachment {
 public:
  Attachment(const Context& context, std::string job)
      : context_(context.Flags()), job_(std::move(job)) {}

  bool IsShownFromLog(const client::LogLine& line) {
    const MutexLock lock(mutex_);
    const bool is_output = line.stream == "stdout" || line.stream == "stderr";
    return !is_attached_ || line.task != kPrimaryName || !is_output;
  }

  // Returns when the primary's command or the job has ended, or when a signal comes.
  StatusOr<TerminalEnd> Run(const Fd& signals, const std::future<StatusOr<int>>& followed) {
    using std::chrono::milliseconds;
    constexpr milliseconds kLongestPause(500);
    for (milliseconds pause(10); followed.wait_for(pause) != std::future_status::ready;
         pause = std::min(pause + (pause / 4), kLongestPause)) {
      if (const int signal = NextSignal(signals); signal != 0 && signal != SIGWINCH)
        return TerminalEnd{.exit_status = 128 + signal, .was_signalled = true};
      const StatusOr<std::string> path = Open();
      if (path.ok()) return UseRemoteTerminal(context_, *path, signals, /*shows_own_lines=*/true);
      // The first means that the command has not started yet.
      if (!absl::IsFailedPrecondition(path.status()) && !absl::IsUnavailable(path.status()))
        return path.status();
    }
    return TerminalEnd();
  }

  void ShowWholeLog() {
    const MutexLock lock(mutex_);
    is_attached_ = false;
  }

 private:
  StatusOr<std::string> Open() {
    if (connection_ == nullptr) {
      ASSIGN_OR_RETURN(connection_, context_.Connect());
    }
    // The command starts at once, and its first line could reach the log before this has its
    // answer.
    const MutexLock lock(mutex_);
    StatusOr<std::string> path =
        OpenRemoteTerminal(*connection_, {{"job", job_}, {"attach", true}});
    is_attached_ = path.ok();
    return path;
  }

  // Its own, since a connection is for one thread.
  Context context_;
  client::Connection* connection_ = nullptr;
  std::string job_;
  Mutex mutex_;
  bool is_attached_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

Status MarkAttached(const Context& context, bool is_attached, spec::JobDraft& draft) {
  auto& labels = *draft.job.common.mutable_labels();
  labels.erase(std::string(spec::kAttachLabel));
  if (!is_attached) return OkStatus();
  if (context.IsVertex()) {
    return InvalidArgument(
        "Vertex cannot attach a terminal to a job. Debug it here, without --target vertex, or give "
        "--web-access for a shell in Google's console.");
  }
  if (draft.job.tuning) {
    return InvalidArgument(
        "--attach is for one job, and a search is many. `shunter jobs retry JOB --trial ID "
        "--attach` "
        "runs one of its trials again.");
  }
  labels[std::string(spec::kAttachLabel)] = "true";
  return OkStatus();
}

StatusOr<int> FollowAttached(Context& context, const client::Submitted& submitted) {
  // Before the other thread starts, so that none of these can end the program in raw mode.
  ASSIGN_OR_RETURN(const Fd signals, ReceiveSignals({SIGWINCH, SIGTERM, SIGHUP}));
  Attachment attachment(context, submitted.job.common.name());
  std::future<StatusOr<int>> followed = std::async(std::launch::async, [&] {
    return FollowFrom(context, {.job = submitted.job}, submitted.owner, /*quiet=*/false,
                      [&](const client::LogLine& line) { return attachment.IsShownFromLog(line); });
  });
  const StatusOr<TerminalEnd> end = attachment.Run(signals, followed);
  // NOT_FOUND means that the replica has gone, or that somebody else has taken its terminal.
  if (!end.ok() && !absl::IsNotFound(end.status()))
    Warning("The terminal is not attached. " + MessageOf(end.status()));
  if (!end.ok()) attachment.ShowWholeLog();

  int leaving = end.ok() && end->was_signalled ? end->exit_status : 0;
  while (leaving == 0 &&
         followed.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (const int signal = NextSignal(signals); signal != 0 && signal != SIGWINCH)
      leaving = 128 + signal;
  }
  if (leaving == 0) return followed.get();
  Notice(Format("\nThe job goes on. `shunter jobs attach {}` returns to it.",
                BaseName(submitted.job.common.name())));
  // The other thread follows the job until it ends, and cannot be waited for.
  std::_Exit(leaving);
}

}  // namespace shunter::cli
