#include "node/supervisor/supervisor.h"

#include <fcntl.h>
#include <linux/keyctl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/resource.h>
#include <array>
#include <csignal>

#include "base/json.h"
#include "base/process.h"
#include "base/syscalls.h"
#include "node/supervisor/descendants.h"
#include "node/supervisor/hard_links.h"
#include "node/supervisor/log_file.h"
#include "node/supervisor/memory_kills.h"
#include "node/supervisor/metric_history.h"
#include "node/supervisor/output_sync.h"
#include "node/supervisor/reduction_watch.h"
#include "node/supervisor/replica_status.h"
#include "node/supervisor/shell_host.h"
#include "node/supervisor/stop_rules.h"
#include "node/supervisor/stray_output.h"
#include "node/supervisor/usage_meter.h"

namespace shunter::supervisor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    ReplicaPlan, name, command, working_folder, restart_limit, log_file, status_file, stop_file,
    stop_grace, timeout, deadline, has_peers, primary_status_file, served_status_files, files,
    reports_stray_output, secrets, in_image, python_changes_folder, shells_folder, buckets_folder,
    wants_gpus, masks_folder, is_confined)

namespace {

constexpr Nanos kUnplannedStopGrace = 30 * kSecond;

// One of the command's output streams.
class Output {
 public:
  Output(Fd pipe, LogStream stream, LogWriter* log)
      : pipe_(std::move(pipe)), log_(log), lines_(stream, log) {
    fcntl(pipe_.Get(), F_SETFL, O_NONBLOCK);
  }

  pollfd Waiting() const { return {.fd = pipe_.Get(), .events = POLLIN}; }

  // False if nothing was waiting.
  bool ReadOnce() {
    if (!pipe_.IsOpen()) return false;
    static std::array<char, size_t{64} << 10U> buffer;
    const ssize_t count = read(pipe_.Get(), buffer.data(), buffer.size());
    if (count == 0) pipe_.Close();
    if (count <= 0) return false;
    // After the read: a secret is in the folder before the job has it, and so before it prints it.
    log_->LookForMasks();
    lines_.Feed({buffer.data(), static_cast<size_t>(count)});
    return true;
  }

  Nanos NextLook() const { return lines_.BarDue(); }
  void Look() {
    if (NowNanos() >= NextLook()) lines_.EmitBar();
  }

  void Drain() {
    while (ReadOnce()) {
    }
    lines_.Finish();
  }

 private:
  Fd pipe_;
  LogWriter* log_;
  LineSplitter lines_;
};

class Supervisor {
 public:
  Supervisor(ReplicaPlan plan, LogWriter log, Fd signals, int lifeline)
      : plan_(std::move(plan)),
        log_(std::move(log)),
        signals_(std::move(signals)),
        lifeline_(lifeline) {
    log_.Mask(plan_.secrets, plan_.masks_folder);
  }

  Status Run() {
    const Status restored = files_.Restore();
    const Nanos start = FileClockNow();
    // A `gs:` folder that was there before is the user's own.
    const bool watch_for_strays =
        plan_.reports_stray_output && !Exists(StrayOutputFolder(plan_.working_folder));
    if (restored.ok()) {
      RunWithRestarts();
    } else {
      RecordStartError(restored);
    }
    if (!status_.exit.Succeeded() && !status_.stopped) ReportFailure();
    if (const auto warning = watch_for_strays ? ReportStrayOutput(plan_) : std::nullopt)
      Warn(*warning);
    const bool is_primary = plan_.primary_status_file.empty();
    if (const auto warning = is_primary ? ReportHardLink(plan_, start) : std::nullopt)
      Warn(*warning);
    KeepOutput();
    status_.phase = ReplicaStatus::Phase::kEnded;
    return RecordEnd();
  }

 private:
  bool IsStruckReducer() const {
    return !plan_.served_status_files.empty() && status_.exit.WasStruckDown();
  }

  void ReportFailure() {
    if (rules_.PrimaryHasSucceeded()) {
      Warn(Format("{} {} after the primary had succeeded. Check that its output is whole.",
                  plan_.name, status_.exit.Describe()));
    } else if (plan_.has_peers && !IsStruckReducer()) {
      LogIfError(RequestStop(plan_.stop_file, NowNanos() + plan_.stop_grace));
    }
  }

  void KeepOutput() {
    std::string warning;
    if (const Status kept = files_.Finish(warning); !kept.ok()) {
      warning = MessageOf(kept);
      if (status_.exit.Succeeded())
        status_.exit = {.cause = Exit::Cause::kRefused, .detail = warning};
    }
    if (!warning.empty()) Warn(Format("{}: {}", plan_.name, warning));
    // Without this, a power loss could leave a job that has succeeded with an empty model.
    if (const Status synced = SyncOutput(plan_); !synced.ok())
      Warn(Format("Check the output of {}, which may not be whole. {}", plan_.name,
                  MessageOf(synced)));
  }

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
      if (const Status started = RunOnce(); !started.ok()) return RecordStartError(started);
      if (Stopping() || !(status_.exit.Interrupted() || IsStruckReducer()) ||
          status_.restarts >= plan_.restart_limit || rules_.PrimaryHasSucceeded()) {
        return;
      }
      ++status_.restarts;
      const std::string news =
          Format("{} {}; restarting it ({} of {}).", plan_.name, status_.exit.Describe(),
                 status_.restarts, plan_.restart_limit);
      Warn(news);
      if (auto restarts = LogWriter::Open(RestartsFileOf(plan_.log_file)); restarts.ok())
        LogIfError(restarts->Write(LogStream::kWarning, news));
    }
  }

  Status RunOnce() {
    memory_kills_ = std::make_unique<MemoryKills>(plan_.in_image);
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
    Monitor(outputs);
    // Large children take a while to die, and a peer that fails meanwhile must not look first.
    LogIfError(AppendStatus(plan_.status_file, status_));
    KillDescendants();
    // A restart would overwrite the last reports.
    metrics_.Look();
    for (Output& output : outputs) output.Drain();
    log_.Flush().IgnoreError();
    return OkStatus();
  }

  // Returns when the command has ended. In a stop, its children get the rest of the grace too:
  // a wrapping shell dies at once, while the trainer below it is still saving a checkpoint.
  void Monitor(std::array<Output, 2>& outputs) {
    UsageMeter usage(&plan_);
    ShellHost shells(&plan_, command_);
    bool children_left = true;
    while (command_ != 0 || (Stopping() && children_left)) {
      std::array<pollfd, 4> waiting = {outputs[0].Waiting(), outputs[1].Waiting(),
                                       pollfd{.fd = signals_.Get(), .events = POLLIN},
                                       pollfd{.fd = Stopping() ? -1 : lifeline_, .events = POLLIN}};
      poll(waiting.data(), waiting.size(),
           MillisecondsUntil(std::min(
               {memory_kills_->NextLook(), usage.NextLook(), files_.NextSave(), metrics_.NextLook(),
                reduction_.NextLook(), outputs[0].NextLook(), outputs[1].NextLook(),
                kill_time_.value_or(std::min(shells.NextLook(), rules_.NextLook()))})));
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (waiting[i].revents != 0) outputs[i].ReadOnce();
        outputs[i].Look();
      }
      log_.Flush().IgnoreError();  // The log itself counts what it drops.

      const bool asked_to_stop = HasStopSignal() || waiting[3].revents != 0;
      // First: an engine signals the command too, whose clean exit must not pass for success.
      if (asked_to_stop && !Stopping()) {
        BeginStop();
        Terminate();
      }
      children_left = Reap();
      DoWhatIsDue(usage, shells);
    }
  }

  void DoWhatIsDue(UsageMeter& usage, ShellHost& shells) {
    if (command_ != 0 && !Stopping() && NowNanos() >= rules_.NextLook()) ApplyStopRules();
    if (NowNanos() >= files_.NextSave()) files_.SaveInBackground();
    if (NowNanos() >= kill_time_.value_or(kNever)) Kill();
    if (NowNanos() >= memory_kills_->NextLook()) memory_kills_->Look();
    if (NowNanos() >= metrics_.NextLook()) metrics_.Look();
    if (NowNanos() >= reduction_.NextLook()) reduction_.Look();
    if (NowNanos() >= usage.NextLook()) usage.Look();
    if (NowNanos() >= shells.NextLook() && !Stopping()) shells.Look();
  }

  // Says whether any child is left.
  bool Reap() {
    while (true) {
      int status = 0;
      rusage used{};
      const pid_t pid = wait4(-1, &status, WNOHANG, &used);
      if (pid <= 0) return pid == 0;
      if (pid != command_) continue;
      command_ = 0;
      Exit exit = WIFSIGNALED(status)
                      ? Exit{.cause = Exit::Cause::kSignalled, .code = WTERMSIG(status)}
                      : Exit{.cause = Exit::Cause::kExited, .code = WEXITSTATUS(status)};
      // A peer can notice the death first, and ask for a stop before it is seen here.
      const bool killed_by_another = exit.ShellStatus() == 128 + SIGKILL && kill_time_ != kNever;
      if (killed_by_another && memory_kills_->Explains(used.ru_maxrss * 1024)) {
        exit.cause = Exit::Cause::kOutOfMemory;
      } else if (killed_by_another || (exit.Interrupted() && !Stopping())) {
        status_.interruption_time = NowNanos();
        status_.interruption = exit;
      }
      RecordExit(exit);
    }
  }

  void ApplyStopRules() {
    using Finding = StopRules::Finding;
    const std::string limit = FormatDuration(kLongestTimeToFinish);
    switch (rules_.Look(NowNanos())) {
      case Finding::kNothing:
        return;
      case Finding::kStillWorking:
        return Warn(
            Format("The primary has succeeded, and {} is still working. It has up to {} to "
                   "finish, which it would not have on Vertex.",
                   plan_.name, limit));
      case Finding::kTimedOut:
        status_.timed_out = true;
        LogIfError(RequestStop(plan_.stop_file, NowNanos() + plan_.stop_grace));
        if (rules_.PrimaryHasSucceeded())
          Warn(Format("Stopped {}, which had not finished by the job's timeout.", plan_.name));
        break;
      case Finding::kIdle:
        LogIfError(log_.Write(
            LogStream::kProgress,
            Format("Stopped {}, which was idle after the primary had succeeded.", plan_.name)));
        break;
      case Finding::kOutOfTimeToFinish:
        Warn(
            Format("Stopped {}, which was still working {} after the primary had succeeded. Make "
                   "the primary wait for it.",
                   plan_.name, limit));
        break;
      case Finding::kNobodyToServe:
        break;
    }
    status_.stopped = true;
    kill_time_ = NowNanos() + plan_.stop_grace;
    Terminate();
  }

  static void Terminate() {
    SignalDescendants(SIGTERM);
    SignalDescendants(SIGCONT);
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

  void RecordStartError(const Status& error) {
    LogIfError(log_.Write(LogStream::kStderr, MessageOf(error)));
    // It quotes the command, in which a secret may have been filled in.
    std::string detail = MessageOf(error);
    MaskSecrets(plan_.secrets, detail);
    RecordExit({.cause = Exit::Cause::kStartError, .detail = detail});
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
  WorkingFiles files_{plan_.files};
  MetricHistory metrics_{plan_.environment};
  ReductionWatch reduction_{&plan_.environment};
  StopRules rules_{&plan_, NowNanos()};
  // Made anew for each run of the command.
  std::unique_ptr<MemoryKills> memory_kills_;
  // When to send SIGKILL, once a stop has begun; kNever after it was sent.
  std::optional<Nanos> kill_time_;
};

}  // namespace

// The variables follow the JSON, each after a NUL. In a large job they list every replica, and
// reading them as JSON would take most of its start.
std::string SerializePlan(const ReplicaPlan& plan) {
  std::string text = DumpJson(plan);
  for (const auto& [name, value] : plan.environment)
    text.append(1, '\0').append(name).append("=").append(value);
  return text;
}

StatusOr<ReplicaPlan> ParsePlan(std::string_view text) {
  const Strings parts = Split(text, '\0');
  ASSIGN_OR_RETURN(ReplicaPlan plan, ParseJsonAs<ReplicaPlan>(parts.front()));
  for (const std::string& variable : std::span(parts).subspan(1))
    plan.environment.emplace(Cut(variable, "="));
  return plan;
}

Status Supervise(ReplicaPlan plan, int lifeline) {
  AdoptOrphans();
  // The one that it has inherited may hold the owner's keys, such as Kerberos tickets.
  if (plan.is_confined) syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr);
  ASSIGN_OR_RETURN(Fd signals, ReceiveSignals({SIGCHLD, SIGTERM, SIGINT, SIGHUP}));
  ASSIGN_OR_RETURN(LogWriter log, LogWriter::Open(plan.log_file));
  return Supervisor(std::move(plan), std::move(log), std::move(signals), lifeline).Run();
}

}  // namespace shunter::supervisor
