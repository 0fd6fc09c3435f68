#include "node/agent/agent.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/network_folders.h"
#include "base/process.h"
#include "net/socket.h"
#include "node/agent/claims.h"
#include "node/agent/identity.h"
#include "node/agent/replica_launch.h"
#include "node/confinement/confined_root.h"
#include "node/confinement/fences.h"
#include "node/gpus/gpu_check.h"
#include "node/relay.h"
#include "node/supervisor/descendants.h"
#include "node/supervisor/stop_rules.h"

namespace shunter::node {
namespace {

using supervisor::Exit;

StatusOr<Fd> DialService(const std::string& endpoint_folder) {
  // Read each time, since a service that starts again may be somewhere else.
  const auto address = ReadFile(Format("{}/{}", endpoint_folder, kEndpointAddress));
  if (!address.ok()) return ConnectToPath(Format("{}/{}", endpoint_folder, kEndpointSocket));
  return ConnectTcp(Endpoint::Parse(*address).value_or(Endpoint()));
}

class Agent {
 public:
  // It runs the replica at `first`, and on this machine all those after it too.
  Agent(AttemptSpec spec, size_t first, Fd signals)
      : spec_(std::move(spec)),
        own_(std::span(spec_.gang.replicas)
                 .subspan(first, spec_.IsLocal() ? std::dynamic_extent : 1)),
        signals_(std::move(signals)) {}

  StatusOr<int> Run(const Strings& entrypoint) {
    // Before the claim, which is what lets the peers' commands start.
    const Status usable = CheckGpusOf(spec_, own_);
    const Status claimed = usable.ok() || spec_.IsLocal()
                               ? ClaimReplicas(spec_, own_.front(), placement_)
                               : MakeClaim(folder_, own_.front().name, {});
    if (absl::IsAlreadyExists(claimed)) return 0;
    RETURN_IF_ERROR(claimed);
    if (const Status started = usable.ok() ? Start(entrypoint) : usable; !started.ok()) {
      for (const Replica& replica : own_) RecordRefusal(replica, started);
    }
    Monitor();
    placement_.mounts.End();
    supervisor::KillDescendants();
    for (const std::string& replica : unrecorded_) RecordLoss(replica);
    if (spec_.IsLocal()) RETURN_IF_ERROR(RemoveTree(folder_.Scratch()));
    return supervisor_died_ && !signalled_ ? 128 + SIGKILL : 0;
  }

 private:
  Status Start(const Strings& entrypoint) {
    if (!spec_.IsLocal() && !AwaitGang()) {
      unrecorded_.push_back(own_.front().name);
      return OkStatus();
    }
    RETURN_IF_ERROR(Place(spec_, own_.front(), placement_));
    if (placement_.confined) FenceFoldersOf(spec_);
    RETURN_IF_ERROR(PrepareSharedFiles(spec_, own_.front(), placement_));
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return SystemError("Cannot make a socket");
    lifeline_ = Fd(ends[0]);
    const Fd far_end(ends[1]);
    for (const Replica& replica : own_) {
      StopIfAsked();
      const StatusOr<pid_t> child =
          StartSupervisor(spec_, replica, entrypoint, placement_,
                          {-1, 2, 2, spec_.IsLocal() ? kAttemptLockFd : -1, far_end.Get()});
      if (child.ok()) running_[*child] = replica.name;
      if (!child.ok()) RecordRefusal(replica, child.status());
    }
    StartRelay(std::move(placement_.relay_listeners),
               std::bind_front(DialService, spec_.endpoint_folder), spec_.gang.upstream_proxy);
    // The replicas' variables were most of this process's memory.
    malloc_trim(0);
    return OkStatus();
  }

  Nanos LongestPause() const { return on_network_ ? kSecond : 50 * kMillisecond; }

  // A folder that cannot be read just now is no reason to end a week's work.
  bool ShouldStop() {
    while (const int signal = NextSignal(signals_)) signalled_ |= signal != SIGCHLD;
    const StatusOr<Strings> names = ListFolder(folder_.Path());
    if (!names.ok()) return signalled_ || (absl::IsNotFound(names.status()) && !on_network_);
    return signalled_ || std::ranges::binary_search(*names, BaseName(folder_.Stop())) ||
           !std::ranges::binary_search(*names, BaseName(folder_.SpecFile()));
  }

  void StopIfAsked() {
    const std::string inner = ConfinedStopFile(folder_);
    if (placement_.confined && Exists(inner))
      supervisor::RequestStop(folder_.Stop(), NowNanos() + spec_.gang.stop_grace).IgnoreError();
    if (!ShouldStop()) return;
    if (const auto kill_time = supervisor::RequestedKillTime(folder_.Stop());
        kill_time && placement_.confined)
      supervisor::RequestStop(inner, *kill_time).IgnoreError();
    shutdown(lifeline_.Get(), SHUT_WR);
  }

  // A replica whose claim has no address will not start, and a stop is on its way.
  bool AnyPeerDeclined() const {
    return std::ranges::any_of(spec_.gang.replicas, [&](const Replica& peer) {
      if (peer.resources.gpus == 0) return false;
      const StatusOr<Claim> claim = ReadClaim(folder_, peer.name);
      return claim.ok() && claim->address.empty();
    });
  }

  // False if the attempt is stopped first. The service claims replicas only after it has said stop.
  bool AwaitGang() {
    for (Nanos pause = kMillisecond;; pause = std::min(pause + (pause / 8), LongestPause())) {
      const size_t arrived = ClaimedReplicas(folder_).value_or(Strings()).size();
      const bool accepted = !spec_.remote || Exists(folder_.Gathered());
      if (ShouldStop()) return false;
      if (arrived == spec_.gang.replicas.size() && accepted && !AnyPeerDeclined()) return true;
      WaitUntilReadable(signals_.Get(), NowNanos() + pause);
    }
  }

  // Returns when its replicas have ended. On this machine, whoever writes the stop file also sends
  // a signal or exits; on an engine it must be looked for.
  void Monitor() {
    while (true) {
      // The signals are taken first, so that a child that ends after Reap() still wakes this loop.
      StopIfAsked();
      if (Reap()) continue;
      // The lifeline becomes readable when the last supervisor has closed its end.
      if (running_.empty() && (!has_orphans_ || WaitUntilReadable(lifeline_.Get(), 0))) return;
      if (on_network_) PublishLogs();
      WaitUntilReadable(signals_.Get(), spec_.IsLocal() ? kNever : NowNanos() + LongestPause());
    }
  }

  // Says whether any child had ended.
  bool Reap() {
    bool any = false;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0; any = true) {
      const auto replica = running_.extract(pid);
      if (!replica || status == 0) continue;
      // SIGTERM ends bubblewrap at once, while the supervisor below it has the command's grace to
      // wait out.
      const bool is_orphan = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
      (is_orphan ? has_orphans_ : supervisor_died_) = true;
      // The last waits until what it left running is killed, so that its files hold still.
      if (is_orphan || running_.empty()) {
        unrecorded_.push_back(replica.mapped());
      } else {
        RecordLoss(replica.mapped());
      }
    }
    return any;
  }

  // Other machines see nothing of a file until its pages are sent.
  void PublishLogs() const {
    for (const Replica& replica : own_) {
      if (const auto log = Open(spec_.LogOf(replica.name), O_WRONLY); log.ok())
        fdatasync(log->Get());
    }
  }

  void RecordRefusal(const Replica& replica, const Status& reason) const {
    LogIfError(
        RecordEndOf(spec_, replica.name,
                    {.cause = Exit::Cause::kRefused,
                     .detail = Format("{} could not start. {}", replica.name, MessageOf(reason))}));
  }

  void RecordLoss(const std::string& replica) const {
    // On an engine that file holds a batch script's chatter too.
    const std::string errors(spec_.IsLocal() ? Trim(ReadFile(folder_.Errors()).value_or("")) : "");
    LogIfError(RecordEndOf(spec_, replica,
                           {.cause = Exit::Cause::kLost,
                            .detail = errors.empty() ? "Its supervisor was killed." : errors}));
  }

  AttemptSpec spec_;
  const AttemptFolder folder_ = spec_.Folder();
  const bool on_network_ = !NetworkFileSystemOf(spec_.path).empty();
  const std::span<const Replica> own_;
  const Fd signals_;
  Placement placement_;
  // Supervisors stop their commands when it is shut down, or this process dies.
  Fd lifeline_;
  std::map<pid_t, std::string> running_;
  // Replicas whose supervisors may not have recorded their ends.
  Strings unrecorded_;
  bool signalled_ = false;
  bool has_orphans_ = false;
  bool supervisor_died_ = false;
};

}  // namespace

Strings AgentCommand(const AttemptSpec& spec, size_t first, const std::string& index_variable) {
  // Apptainer drops an empty argument.
  return {spec.program, "agent", spec.path, std::to_string(first), "@" + index_variable};
}

StatusOr<AgentArguments> ParseAgentArguments(const Strings& words) {
  constexpr size_t kOwnWords = 3;
  if (words.size() < kOwnWords) return InvalidArgument("The agent lacks its arguments.");
  const std::string variable = words[2].substr(1);
  const int64_t offset = variable.empty() ? 0 : ParseInt(GetEnv(variable.c_str())).value_or(-1);
  if (offset < 0) return InvalidArgument("{} does not name a replica.", variable);
  return AgentArguments{.folder = words[0],
                        .index = ParseInt(words[1]).value_or(0) + offset,
                        .entrypoint = {words.begin() + kOwnWords, words.end()}};
}

StatusOr<int> RunAgent(const AgentArguments& arguments) {
  supervisor::AdoptOrphans();
  ASSIGN_OR_RETURN(Fd signals, ReceiveSignals({SIGCHLD, SIGTERM, SIGINT, SIGHUP}));
  RETURN_IF_ERROR(BecomeOwnerOf(arguments.folder));
  ASSIGN_OR_RETURN(AttemptSpec spec, LoadAttemptSpec(AttemptFolder(arguments.folder)));
  if (arguments.index >= std::ssize(spec.gang.replicas))
    return InvalidArgument("{} has no replica {}.", spec.Id(), arguments.index);
  return Agent(std::move(spec), arguments.index, std::move(signals)).Run(arguments.entrypoint);
}

}  // namespace shunter::node
