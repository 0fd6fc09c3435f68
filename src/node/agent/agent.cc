#include "node/agent/agent.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/json.h"
#include "base/network_folders.h"
#include "base/process.h"
#include "base/secrets.h"
#include "net/socket.h"
#include "net/tunnel.h"
#include "node/addresses.h"
#include "node/agent/claims.h"
#include "node/agent/identity.h"
#include "node/agent/image_digest.h"
#include "node/programs.h"
#include "node/relay.h"
#include "node/replica_launch.h"
#include "node/sandbox/sandbox.h"
#include "node/supervisor/descendants.h"

namespace shunter::node {
namespace {

using supervisor::Exit;

StatusOr<Fd> DialService(const std::string& door_folder) {
  // Read each time, since a service that starts again may be somewhere else.
  const StatusOr<std::string> address = ReadFile(Format("{}/{}", door_folder, kEndpointAddress));
  if (!address.ok()) return ConnectToPath(Format("{}/{}", door_folder, kEndpointSocket));
  ASSIGN_OR_RETURN(const TunnelTarget target, ParseHostAndPort(*address, 0));
  return ConnectTcp(target.host, target.port);
}

// The image's variables and the engine's, such as CUDA_VISIBLE_DEVICES. Frameworks that see Slurm's
// take their ranks from them, which are not Vertex's.
StringMap InheritedVariables() {
  StringMap variables = CurrentEnvironment();
  std::erase_if(variables, [](const auto& variable) {
    return std::ranges::any_of(
        std::array{"SLURM", "SRUN_", "PMI_", "PMIX_"},
        [&](std::string_view prefix) { return variable.first.starts_with(prefix); });
  });
  return variables;
}

int CpusGiven(const Resources& resources) {
  cpu_set_t allowed{};
  const int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return resources.cpus > 0 ? std::min(resources.cpus, count) : count;
}

class Agent {
 public:
  Agent(AttemptSpec spec, size_t index, Fd signals)
      : spec_(std::move(spec)),
        folder_(spec_.Folder()),
        replica_(spec_.gang.replicas[index]),
        signals_(std::move(signals)),
        on_network_(!NetworkFileSystemOf(spec_.path).empty()) {}

  StatusOr<int> Run(const Strings& entrypoint) {
    const Status claimed = ClaimReplica();
    if (absl::IsAlreadyExists(claimed)) return 0;
    RETURN_IF_ERROR(claimed);
    const StatusOr<Exit> exit = RunReplica(entrypoint);
    const Exit refusal{
        .cause = Exit::Cause::kRefused,
        .detail = Format("{} could not start. {}", replica_.name, MessageOf(exit.status()))};
    RETURN_IF_ERROR(RecordEndOf(folder_, spec_.gang.work_folder, replica_.name,
                                exit.value_or(refusal), spec_.gang.stop_grace));
    return supervisor_died_ && !signalled_ ? 128 + SIGKILL : 0;
  }

 private:
  Status ClaimReplica() {
    Claim claim{.address = spec_.addressing == Addressing::kLoopback ? "127.0.0.1" : OwnAddress(),
                .port = kVertexPort};
    if (spec_.addressing == Addressing::kLoopback || spec_.addressing == Addressing::kNodeAddress) {
      ASSIGN_OR_RETURN(claim.port, ReservePort(reservations_));
    }
    return MakeClaim(folder_, replica_.name, claim);
  }

  // The result counts only if the supervisor has recorded none.
  StatusOr<Exit> RunReplica(const Strings& entrypoint) {
    Exit lost{.cause = Exit::Cause::kLost, .detail = "Its supervisor was killed."};
    RETURN_IF_ERROR(Complete(entrypoint));
    ASSIGN_OR_RETURN(Fd relay, ListenOnLoopback(0));
    values_[RelayAddress()] = Format("127.0.0.1:{}", LocalPort(relay));
    values_[FilesFolder()] = Format("{}/{}.files", folder_.Scratch(), replica_.name);
    values_[CpuCount()] = std::to_string(CpusGiven(replica_.resources));
    ASSIGN_OR_RETURN(const std::optional<Sandbox> sandbox, ChooseSandbox());
    if (!AwaitGang()) return lost;
    RETURN_IF_ERROR(LearnAddresses());
    ASSIGN_OR_RETURN(const std::string text, ReadFile(folder_.Files()));
    ASSIGN_OR_RETURN(const StringMap files, ParseJsonAs<StringMap>(text));
    RETURN_IF_ERROR(WriteGangFiles(files, values_));

    ASSIGN_OR_RETURN(
        const Strings command,
        PrepareSupervisor(spec_.gang, replica_,
                          {.program = spec_.program,
                           .folder = folder_,
                           .environments_folder = spec_.EnvironmentsOf(replica_),
                           .buckets_folder = replica_.image.empty() ? spec_.buckets_folder : "/gcs",
                           .mount_points = MountPoints(),
                           .gcs_substitute = gcs_substitute_,
                           .values = &values_}));
    ASSIGN_OR_RETURN(Pipe lifeline, MakePipe());
    ASSIGN_OR_RETURN(const pid_t child,
                     Spawn({.command = sandbox ? InSandbox(*sandbox, command) : command,
                            .environment = PassedOnVariables(),
                            .fds = {-1, 2, 2, -1, lifeline.read.Get()}}));
    std::vector<Fd> listeners;
    listeners.push_back(std::move(relay));
    StartRelay(
        std::move(listeners), [endpoint = spec_.door_folder] { return DialService(endpoint); },
        spec_.gang.upstream_proxy);
    Monitor(child, std::move(lifeline.write));
    return lost;
  }

  // Outside an image they are the service's, whose credentials are not the job's.
  StringMap PassedOnVariables() const {
    const StringMap variables = InheritedVariables();
    return replica_.image.empty() ? VariablesFreeOfSecrets(variables) : variables;
  }

  // Adds what only the image knows.
  Status Complete(const Strings& entrypoint) {
    if (!replica_.image.empty() && !replica_.python.packages.empty())
      AwaitImageDigest(folder_, replica_.name);
    ASSIGN_OR_RETURN(const std::string text, ReadFile(folder_.VariablesOf(replica_.name)));
    ASSIGN_OR_RETURN(replica_.environment, ParseJsonAs<StringMap>(text));
    for (const Mount& mount : spec_.gang.mounts)
      RETURN_IF_ERROR(CheckNotNeeded(replica_, mount.bucket, "This executor mounts none."));
    replica_.environment.merge(PassedOnVariables());
    replica_.command.insert(replica_.command.begin(), entrypoint.begin(), entrypoint.end());
    if (replica_.image.empty()) return OkStatus();
    // The image need not know the user, and Python's getpass.getuser() then fails without these.
    for (const char* name : {"USER", "LOGNAME"})
      replica_.environment.try_emplace(name, getuid() == 0 ? "root" : "user");
    if (replica_.working_folder.empty() && !spec_.ignores_image_folder)
      replica_.working_folder = AbsolutePath(".");
    return OkStatus();
  }

  Strings MountPoints() const {
    Strings paths;
    for (const Bind& bind : spec_.binds) paths.push_back(bind.target);
    return paths;
  }

  // An image has /gcs from its engine.
  StatusOr<std::optional<Sandbox>> ChooseSandbox() {
    if (!replica_.image.empty()) return std::nullopt;
    if (ProbeIsolation(spec_.buckets_folder).isolation != Isolation::kNone)
      return Sandbox{.buckets_folder = spec_.buckets_folder};
    Strings notices;
    ASSIGN_OR_RETURN(gcs_substitute_, SubstituteForGcs(spec_.buckets_folder, notices));
    if (replica_.name == spec_.gang.replicas.front().name) RETURN_IF_ERROR(Warn(Log(), notices));
    return std::nullopt;
  }

  std::string Log() const { return LogOf(spec_.gang, folder_, replica_.name); }
  Nanos LongestPause() const { return on_network_ ? kSecond : 50 * kMillisecond; }

  // A folder that cannot be read just now is no reason to end a week's work.
  bool ShouldStop() {
    while (const int signal = NextSignal(signals_)) signalled_ |= signal != SIGCHLD;
    const StatusOr<Strings> names = ListFolder(folder_.Path());
    if (!names.ok()) return signalled_ || (absl::IsNotFound(names.status()) && !on_network_);
    return signalled_ || std::ranges::binary_search(*names, BaseName(folder_.Stop())) ||
           !std::ranges::binary_search(*names, BaseName(folder_.SpecFile()));
  }

  // False if the attempt is stopped first. The service claims replicas only after it has said stop.
  bool AwaitGang() {
    for (Nanos pause = kMillisecond;; pause = std::min(pause + (pause / 8), LongestPause())) {
      const size_t arrived = ClaimedReplicas(folder_).value_or(Strings()).size();
      if (ShouldStop()) return false;
      if (arrived == spec_.gang.replicas.size()) return true;
      WaitUntilReadable(signals_.Get(), NowNanos() + pause);
    }
  }

  Status LearnAddresses() {
    const bool by_name = spec_.addressing == Addressing::kNames;
    std::string hosts = "\n";
    for (const Replica& peer : spec_.gang.replicas) {
      ASSIGN_OR_RETURN(const Claim claim, ReadClaim(folder_, peer.name));
      values_[HostOf(peer.name)] = by_name ? peer.hostname : claim.address;
      values_[PortOf(peer.name)] = std::to_string(claim.port);
      hosts += HostsLines(claim.address, peer.hostname);
    }
    if (!by_name) return OkStatus();
    ASSIGN_OR_RETURN(const Fd file, Open("/etc/hosts", O_WRONLY | O_APPEND));
    return WriteAll(file.Get(), hosts);
  }

  // Returns when the replica has ended. An engine's SIGTERM ends bubblewrap at once, while the
  // supervisor below it has the command's grace to wait out.
  void Monitor(pid_t child, Fd lifeline) {
    for (bool child_lives = true;;) {
      WaitUntilReadable(signals_.Get(), NowNanos() + LongestPause());
      if (ShouldStop()) lifeline.Close();
      int status = 0;
      pid_t ended = 0;
      while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended != child) continue;
        child_lives = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
        supervisor_died_ = !child_lives && status != 0;
      }
      if (ended < 0 || !child_lives) break;
      if (on_network_) PublishLog();
    }
    supervisor::KillDescendants();
  }

  // Other machines see nothing of a file until its pages are sent.
  void PublishLog() const {
    if (const StatusOr<Fd> log = Open(Log(), O_WRONLY); log.ok()) fdatasync(log->Get());
  }

  const AttemptSpec spec_;
  const AttemptFolder folder_;
  Replica replica_;
  const Fd signals_;
  const bool on_network_;
  bool signalled_ = false;
  bool supervisor_died_ = false;
  std::vector<Fd> reservations_;
  StringMap values_;
  std::string gcs_substitute_;
};

// `place` is the folder, the first index and the index's variable.
StatusOr<int> Run(std::span<const std::string> place, const Strings& entrypoint) {
  supervisor::AdoptOrphans();
  ASSIGN_OR_RETURN(Fd signals, ReceiveSignals({SIGCHLD, SIGTERM, SIGINT, SIGHUP}));
  RETURN_IF_ERROR(BecomeOwnerOf(place[0]));
  ASSIGN_OR_RETURN(AttemptSpec spec, LoadAttemptSpec(AttemptFolder(place[0])));
  const int64_t offset = place[2].empty() ? 0 : ParseInt(GetEnv(place[2].c_str())).value_or(-1);
  const int64_t index = ParseInt(place[1]).value_or(0) + offset;
  if (offset < 0 || index >= std::ssize(spec.gang.replicas))
    return InvalidArgument("{} does not name a replica of {}.", place[2], spec.Id());
  Agent agent(std::move(spec), index, std::move(signals));
  return agent.Run(entrypoint);
}

constexpr size_t kPlaceWords = 3;

}  // namespace

Strings AgentCommand(const AttemptSpec& spec, size_t first, const std::string& index_variable) {
  // Apptainer drops an empty argument.
  return {spec.program, "agent", spec.path, std::to_string(first), "@" + index_variable};
}

StatusOr<int> RunAgent(const Strings& arguments) {
  if (arguments.size() < kPlaceWords) return InvalidArgument("The agent lacks its arguments.");
  return Run(Strings{arguments[0], arguments[1], arguments[2].substr(1)},
             {arguments.begin() + kPlaceWords, arguments.end()});
}

}  // namespace shunter::node
