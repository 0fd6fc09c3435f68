#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/json.h"
#include "base/process.h"
#include "supervisor/descendants.h"
#include "supervisor/log_file.h"
#include "supervisor/memory_kills.h"
#include "supervisor/output_sync.h"
#include "supervisor/replica_status.h"
#include "supervisor/shell_host.h"
#include "supervisor/stray_output.h"
#include "supervisor/usage_meter.h"

namespace shunter::supervisor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ReplicaPlan, name, command, environment,
                                                working_folder, restart_limit, log_file,
                                                status_file, stop_file, rescue_folder,
                                                shells_folder, buckets_folder, wants_gpus)

namespace {

constexpr Nanos kUnplannedStopGrace = 30 * kSecond;

// One of the command's output streams.
class Output {
 public:
  Output(Fd pipe, LogStream stream, LogWriter* log) : pipe_(std::move(pipe)), lines_(stream, log) {
    fcntl(pipe_.Get(), F_SETFL, O_NONBLOCK);
  }

  pollfd Waiting() const { return {.fd = pipe_.Get(), .events = POLLIN}; }

  // False if nothing was waiting.
  bool ReadOnce() {
    if (!pipe_.IsOpen()) return false;
    static std::array<char, size_t{64} << 10U> buffer;
    const ssize_t count = read(pipe_.Get(), buffer.data(), buffer.size());
    if (count == 0) pipe_.Close();
    if (count > 0) lines_.Feed({buffer.data(), static_cast<size_t>(count)});
    return count > 0;
  }

  void Drain() {
    while (ReadOnce()) {
    }
    lines_.Finish();
  }

 private:
  Fd pipe_;
  LineSplitter lines_;
};

class Supervisor {
 public:
  Supervisor(ReplicaPlan plan, LogWriter log, Fd signals, int lifeline)
      : plan_(std::move(plan)),
        log_(std::move(log)),
        signals_(std::move(signals)),
        lifeline_(lifeline) {}

  Status Run() {
    // A `gs:` folder that was there before is the user's own.
    const bool watch_for_strays =
        !plan_.rescue_folder.empty() && !Exists(StrayOutputFolder(plan_.working_folder));
    RunWithRestarts();
    if (watch_for_strays) {
      const auto warning = RescueStrayOutput(plan_.name, plan_.working_folder, plan_.rescue_folder);
      if (warning) Warn(*warning);
    }
    // Or a power loss could leave a job that has succeeded with an empty model.
    if (status_.exit.Succeeded() && !Stopping() &&
        status_.end_time - status_.start_time >= kShortestRunToSync) {
      if (const Status synced = SyncOutput(plan_); !synced.ok())
        Warn(Format("Check the output of {}, which may not be whole. {}", plan_.name,
                    MessageOf(synced)));
    }
    status_.phase = ReplicaStatus::Phase::kEnded;
    return RecordEnd();
  }

 private:
  // Without this record a finished replica would count as lost, and its job would run again. So on
  // a full disk it waits for room, unless it is being stopped.
  Status RecordEnd() {
    while (true) {
      Status recorded = AppendStatus(plan_.status_file, status_);
      if (!absl::IsResourceExhausted(recorded) || Stopping() || HasStopSignal() ||
          WaitUntilReadable(lifeline_, NowNanos() + 200 * kMillisecond))
        return recorded;
    }
  }

  bool Stopping() const { return kill_time_.has_value(); }

  bool HasStopSignal() {
    bool found = false;
    while (const int signal = NextSignal(signals_)) found |= signal != SIGCHLD;
    return found;
  }

  void RunWithRestarts() {
    while (true) {
      if (WaitUntilReadable(lifeline_, 0) || HasStopSignal()) {
        BeginStop();
        return RecordExit({.cause = Exit::Cause::kSignalled, .code = SIGTERM});
      }
      if (const Status started = RunOnce(); !started.ok()) {
        LogIfError(log_.Write(LogStream::kStderr, MessageOf(started)));
        return RecordExit({.cause = Exit::Cause::kStartError, .detail = MessageOf(started)});
      }
      if (Stopping() || !status_.exit.Interrupted() || status_.restarts >= plan_.restart_limit) {
        return;
      }
      ++status_.restarts;
      Warn(Format("{} {}; restarting it ({} of {}).", plan_.name, status_.exit.Describe(),
                  status_.restarts, plan_.restart_limit));
    }
  }

  Status RunOnce() {
    if (chdir(plan_.working_folder.c_str()) != 0) {
      return SystemError("Cannot enter the working folder {}", plan_.working_folder);
    }
    ASSIGN_OR_RETURN(Pipe out, MakePipe());
    ASSIGN_OR_RETURN(Pipe err, MakePipe());
    const Nanos start_time = NowNanos();
    ASSIGN_OR_RETURN(command_, Spawn({.command = plan_.command,
                                      .environment = plan_.environment,
                                      .fds = {-1, out.write.Get(), err.write.Get()},
                                      .new_session = true}));
    out.write.Close();
    err.write.Close();
    if (status_.phase == ReplicaStatus::Phase::kPending) status_.start_time = start_time;
    status_.phase = ReplicaStatus::Phase::kRunning;
    status_.end_time = 0;
    LogIfError(AppendStatus(plan_.status_file, status_));

    std::array<Output, 2> outputs = {Output(std::move(out.read), LogStream::kStdout, &log_),
                                     Output(std::move(err.read), LogStream::kStderr, &log_)};
    // In a large job, the copies of the environment are most of this process's memory.
    malloc_trim(0);
    Mind(outputs);
    // Large children take a while to die, and a peer that fails meanwhile must not look first.
    LogIfError(AppendStatus(plan_.status_file, status_));
    KillDescendants();
    for (Output& output : outputs) output.Drain();
    log_.Flush().IgnoreError();
    return OkStatus();
  }

  // Returns when the command has ended. In a stop, its children get the rest of the grace too:
  // a wrapping shell dies at once, while the trainer below it is still saving a checkpoint.
  void Mind(std::array<Output, 2>& outputs) {
    UsageMeter usage(&plan_);
    ShellHost shells(&plan_, command_);
    bool children_left = true;
    while (command_ != 0 || (Stopping() && children_left)) {
      std::array<pollfd, 4> waiting = {outputs[0].Waiting(), outputs[1].Waiting(),
                                       pollfd{.fd = signals_.Get(), .events = POLLIN},
                                       pollfd{.fd = Stopping() ? -1 : lifeline_, .events = POLLIN}};
      poll(waiting.data(), waiting.size(),
           MillisecondsUntil(std::min({memory_kills_.NextLook(), usage.NextLook(),
                                       kill_time_.value_or(shells.NextLook())})));
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (waiting[i].revents != 0) outputs[i].ReadOnce();
      }
      log_.Flush().IgnoreError();  // The log itself counts what it drops.

      const bool asked_to_stop = HasStopSignal() || waiting[3].revents != 0;
      // First: an engine signals the command too, whose clean exit must not pass for success.
      if (asked_to_stop && !Stopping()) {
        BeginStop();
        SignalDescendants(SIGTERM);
        SignalDescendants(SIGCONT);
      }
      children_left = Reap();
      if (NowNanos() >= kill_time_.value_or(kNever)) Kill();
      if (NowNanos() >= memory_kills_.NextLook()) memory_kills_.Look();
      if (NowNanos() >= usage.NextLook()) usage.Look();
      if (NowNanos() >= shells.NextLook() && !Stopping()) shells.Look();
    }
  }

  // Says whether any child is left.
  bool Reap() {
    while (true) {
      int status = 0;
      const pid_t pid = waitpid(-1, &status, WNOHANG);
      if (pid <= 0) return pid == 0;
      if (pid != command_) continue;
      command_ = 0;
      Exit exit = WIFSIGNALED(status)
                      ? Exit{.cause = Exit::Cause::kSignalled, .code = WTERMSIG(status)}
                      : Exit{.cause = Exit::Cause::kExited, .code = WEXITSTATUS(status)};
      if (exit.ShellStatus() == 128 + SIGKILL && !Stopping() && memory_kills_.HappenedLately()) {
        exit.cause = Exit::Cause::kOutOfMemory;
      }
      RecordExit(exit);
    }
  }

  void BeginStop() {
    const std::optional<int64_t> planned = ParseInt(ReadFile(plan_.stop_file).value_or(""));
    status_.stopped = planned.has_value();
    kill_time_ = planned.value_or(NowNanos() + kUnplannedStopGrace);
  }

  void Kill() {
    Warn(Format("{} did not end in the time allowed after SIGTERM, and was killed.", plan_.name));
    SignalDescendants(SIGKILL);
    kill_time_ = kNever;
  }

  void RecordExit(const Exit& exit) {
    status_.end_time = NowNanos();
    status_.exit = exit;
    if (Stopping() && !status_.stopped) {
      status_.exit = {.cause = Exit::Cause::kLost,
                      .detail = "Something outside the job ended its supervisor."};
    }
  }

  void Warn(std::string_view text) { LogIfError(log_.Write(LogStream::kWarning, text)); }

  ReplicaPlan plan_;
  LogWriter log_;
  Fd signals_;
  int lifeline_;
  ReplicaStatus status_;
  pid_t command_ = 0;
  MemoryKills memory_kills_;
  std::optional<Nanos> kill_time_;
};

}  // namespace

std::string SerializePlan(const ReplicaPlan& plan) { return DumpJson(plan); }

StatusOr<ReplicaPlan> ParsePlan(std::string_view text) { return ParseJsonAs<ReplicaPlan>(text); }

Status Supervise(ReplicaPlan plan, int lifeline) {
  AdoptOrphans();
  ASSIGN_OR_RETURN(Fd signals, ReceiveSignals({SIGCHLD, SIGTERM, SIGINT, SIGHUP}));
  ASSIGN_OR_RETURN(LogWriter log, LogWriter::Open(plan.log_file));
  return Supervisor(std::move(plan), std::move(log), std::move(signals), lifeline).Run();
}

}  // namespace shunter::supervisor
