#include "node/remote/remote_agent.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/crypto.h"
#include "base/event.h"
#include "base/process.h"
#include "net/socket.h"
#include "node/agent/replica_launch.h"
#include "node/confinement/fences.h"
#include "node/remote/bucket_mount.h"
#include "node/remote/launch.h"
#include "node/remote/listener.h"
#include "node/remote/local_attempt.h"
#include "node/remote/reporter.h"
#include "node/supervisor/descendants.h"
#include "node/supervisor/stop_rules.h"

namespace shunter::remote {
namespace {

using supervisor::Exit;
using supervisor::ReplicaStatus;

constexpr Nanos kPauseInOutage = 250 * kMillisecond;
// How long an agent tries to reach the service at its start, and at its end once it is told to go.
constexpr Nanos kPatience = kMinute;
// Engines take this for the loss of a machine, and the job is tried again.
constexpr int kLostStatus = 128 + SIGKILL;

template <typename Call>
auto Persisting(const Call& call) {
  const Nanos deadline = SteadyNanos() + kPatience;
  for (;; SleepFor(kPauseInOutage)) {
    auto result = call();
    if (!absl::IsUnavailable(result.status()) || SteadyNanos() > deadline) return result;
  }
}

class RemoteAgent {
 public:
  RemoteAgent(Ticket ticket, Welcome welcome, MachineFolder machine, node::AttemptSpec spec,
              Fd signals)
      : ticket_(std::move(ticket)),
        welcome_(std::move(welcome)),
        machine_(std::move(machine)),
        spec_(std::move(spec)),
        signals_(std::move(signals)) {}

  // Its threads outlive this call, so the process must end without destroying it.
  int Run(const Strings& agent_command) {
    std::thread(&RemoteAgent::KeepReporting, this).detach();
    std::thread(&RemoteAgent::KeepListening, this).detach();
    const StatusOr<pid_t> agent = Start(agent_command);
    const int status = agent.ok() ? Follow(*agent) : 0;
    if (!agent.ok()) {
      const bool outage = absl::IsUnavailable(agent.status());
      Record(outage ? Exit::Cause::kLost : Exit::Cause::kRefused,
             Format("{} could not start. {}", welcome_.replica, MessageOf(agent.status())));
    }
    Finish();
    AwaitDelivery();
    machine_.Clear(delivered_);
    rmdir(spec_.gang.work_folder.c_str());
    return delivered_ || disowned_ ? status : kLostStatus;
  }

 private:
  StatusOr<pid_t> Start(const Strings& agent_command) {
    ServiceLink link(ticket_);
    const auto fetch = [&](const Program& program) {
      return Persisting([&] { return FetchProgram(program, machine_, link); });
    };
    for (const Program& program : welcome_.programs) RETURN_IF_ERROR(fetch(program).status());
    std::string gcsfuse = FindProgram("gcsfuse", GetEnv("PATH")).value_or("");
    if (gcsfuse.empty() && welcome_.gcsfuse.path.empty()) {
      return FailedPrecondition(
          "Its machine shares no folder with the service, so /gcs needs gcsfuse. Put that on the "
          "service's PATH, as with `micromamba install -c conda-forge gcsfuse`.");
    }
    if (gcsfuse.empty()) {
      ASSIGN_OR_RETURN(gcsfuse, fetch(welcome_.gcsfuse));
    }
    RETURN_IF_ERROR(mount_.Start(gcsfuse, spec_, ticket_, machine_));
    return Spawn({.command = TiedToParent(spec_.program, SIGTERM, agent_command)});
  }

  // Waits a moment, and says whether this process was told to end meanwhile.
  bool TakeSignals(Nanos pause) {
    WaitUntilReadable(signals_.Get(), NowNanos() + pause);
    bool told = false;
    while (const int signal = NextSignal(signals_)) told = told || signal != SIGCHLD;
    if (told && told_to_end_at_ == kNever) told_to_end_at_ = SteadyNanos();
    return told;
  }

  // Returns the agent's exit status.
  int Follow(pid_t agent) {
    int status = 0;
    while (waitpid(agent, &status, WNOHANG) == 0) {
      if (TakeSignals(kSecond)) kill(agent, SIGTERM);
      // Its successor may be running, and a write that waited out the outage must not undo its
      // work.
      // Nor may a call that waits for ever keep the GPUs of a replica that was told to end.
      const Nanos waiting_since = std::max(told_to_end_at_, last_contact_.load());
      if (disowned_ || SteadyNanos() - spec_.gang.stop_grace - kPatience > waiting_since)
        mount_.Kill();
    }
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    // The supervisor outlives a killed agent by the command's grace.
    const Nanos deadline = SteadyNanos() + spec_.gang.stop_grace + kPatience;
    while (OwnStatus().phase == ReplicaStatus::Phase::kRunning && SteadyNanos() < deadline &&
           supervisor::Descendants().size() > 1) {
      TakeSignals(50 * kMillisecond);
      while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    }
    return 128 + WTERMSIG(status);
  }

  ReplicaStatus OwnStatus() const {
    return supervisor::ReadStatus(spec_.Folder().StatusOf(welcome_.replica))
        .value_or(ReplicaStatus());
  }

  // Unless the replica has recorded an end of its own.
  void Record(Exit::Cause cause, const std::string& detail) const {
    LogIfError(node::RecordEndOf(spec_, welcome_.replica, {.cause = cause, .detail = detail}));
  }

  // Settles how the replica ended, now that its files hold still.
  void Finish() {
    Record(Exit::Cause::kLost, "Its agent was killed.");
    Status uploads = mount_.CheckUploads();
    mount_.Kill();
    supervisor::KillDescendants();
    // The supervisor removes this folder once it is saved.
    if (const std::string own = JoinPath(spec_.gang.work_folder, welcome_.replica);
        OwnStatus().start_time != 0 && !PathsIn(own).empty()) {
      uploads.Update(DataLoss("Its working folder did not reach the service, and is in {} on {}.",
                              machine_.Rescue(own).value_or(own), OwnHostName()));
    }
    if (ReplicaStatus status = OwnStatus(); !uploads.ok() && status.exit.Succeeded()) {
      status.exit = {.cause = Exit::Cause::kRefused,
                     .detail = Format("{} exited with status 0, but its output is not whole. {}",
                                      welcome_.replica, MessageOf(uploads))};
      LogIfError(supervisor::AppendStatus(spec_.Folder().StatusOf(welcome_.replica), status));
    } else if (!uploads.ok()) {
      Warn(spec_, welcome_.replica, MessageOf(uploads));
    }
    final_ = true;
    changed_.Notify();
  }

  void AwaitDelivery() {
    while (!delivered_ && !disowned_ && SteadyNanos() - kPatience < told_to_end_at_)
      TakeSignals(5 * kMillisecond);
  }

  void KeepReporting() {
    Reporter reporter(spec_, welcome_, ticket_);
    for (Nanos pause = 0; !disowned_; changed_.WaitUntil(NowNanos() + pause)) {
      const bool final = final_;
      const StatusOr<Reporter::Outcome> outcome = reporter.SendChanges(final);
      if (!outcome.ok()) {
        NoteFailure(outcome.status());
        pause = kPauseInOutage;
      } else if (*outcome == Reporter::Outcome::kMoreToSend) {
        pause = 0;
      } else if (final) {
        break;
      } else if (*outcome == Reporter::Outcome::kSent) {
        pause = 5 * kMillisecond;
      } else {
        pause = std::min(pause + kMillisecond, (reporter.HasShells() ? 10 : 50) * kMillisecond);
      }
    }
    delivered_ = !disowned_;
  }

  void KeepListening() {
    Listener listener(spec_.Folder(), welcome_.replica, ticket_);
    // At the end it would take the removal of a delivered attempt for a dismissal.
    while (!disowned_ && !final_) {
      const Status status = listener.Listen();
      if (status.ok()) last_contact_ = SteadyNanos();
      if (status.ok() || final_) continue;
      NoteFailure(status);
      SleepFor(kPauseInOutage);
    }
  }

  void NoteFailure(const Status& status) {
    if (!IsDismissal(status)) return;
    disowned_ = true;
    LogIfError(supervisor::RequestStop(spec_.Folder().Stop(), NowNanos()));
  }

  const Ticket ticket_;
  const Welcome welcome_;
  const MachineFolder machine_;
  const node::AttemptSpec spec_;
  const Fd signals_;
  BucketMount mount_;
  Nanos told_to_end_at_ = kNever;
  std::atomic<Nanos> last_contact_ = 0;
  Event changed_;
  // The replica's files and status will not change again.
  std::atomic<bool> final_ = false;
  std::atomic<bool> delivered_ = false;
  // The service has given the attempt up.
  std::atomic<bool> disowned_ = false;
};

}  // namespace

StatusOr<int> RunRemoteAgent(const node::AgentArguments& arguments) {
  StatusOr<Ticket> ticket = ParseJsonAs<Ticket>(GetEnv(node::kTicketVariable));
  if (!ticket.ok()) return InvalidArgument("{} holds no ticket.", node::kTicketVariable);
  unsetenv(node::kTicketVariable);

  ServiceLink link(*ticket);
  const Arrival arrival{.index = arguments.index, .agent = RandomHex(16)};
  StatusOr<Welcome> welcome = Persisting([&] { return link.Ask<Welcome>("join", arrival); });
  if (IsDismissal(welcome.status())) return 0;
  if (!welcome.ok()) {
    LogIfError(Unavailable("{} If that address is wrong, set `advertise` in the configuration.",
                           MessageOf(welcome.status())));
    return kLostStatus;
  }
  supervisor::AdoptOrphans();
  ASSIGN_OR_RETURN(Fd signals, ReceiveSignals({SIGCHLD, SIGTERM, SIGINT, SIGHUP}));
  ASSIGN_OR_RETURN(MachineFolder machine,
                   MachineFolder::Take(AbsolutePath(arguments.folder),
                                       Format("{}.{}", ticket->attempt, welcome->replica)));
  ASSIGN_OR_RETURN(node::AttemptSpec spec,
                   LayOutAttempt(*ticket, *welcome, machine, link.OwnAddress()));
  // In an image this process sees no more than the job does.
  if (spec.gang.confinement.Applies() && spec.buckets_folder == machine.MountPoint())
    node::FenceFoldersOf(spec);
  Strings command = node::AgentCommand(spec, arguments.index, "");
  command.insert(command.end(), arguments.entrypoint.begin(), arguments.entrypoint.end());
  welcome->files.clear();
  static RemoteAgent agent(*std::move(ticket), *std::move(welcome), std::move(machine),
                           std::move(spec), std::move(signals));
  return agent.Run(command);
}

Strings TiedToParent(const std::string& program, int signal, const Strings& command) {
  Strings words = {program, "tied", std::to_string(signal), std::to_string(getpid())};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

Status ExecTiedToParent(const Strings& arguments) {
  if (arguments.size() < 3) return InvalidArgument("There is no command to run.");
  prctl(PR_SET_PDEATHSIG, ParseInt(arguments[0]).value_or(SIGKILL));
  if (std::to_string(getppid()) != arguments[1]) return Aborted("Its parent has ended.");
  return Exec({arguments.begin() + 2, arguments.end()}, CurrentEnvironment());
}

}  // namespace shunter::remote
