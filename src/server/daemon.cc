#include "server/daemon.h"

#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "api/resource/fields.h"
#include "base/process.h"
#include "client/local_service.h"
#include "net/acceptor.h"
#include "net/socket.h"
#include "server/backup_hold.h"
#include "server/service.h"
#include "server/shared_folder.h"

namespace shunter::server {
namespace {

// A service that is on its way out holds the lock for a moment after it has stopped listening.
StatusOr<Fd> LockState(const StateFolder& state) {
  for (const Nanos deadline = NowNanos() + 15 * kSecond;; SleepFor(5 * kMillisecond)) {
    StatusOr<Fd> lock = TryLock(state.ServiceLock());
    if (!absl::IsUnavailable(lock.status())) return lock;
    if (client::FindService(state) || NowNanos() > deadline) {
      return AlreadyExists(
          "A service is already running on {}. `shunter stop` ends it; its jobs go on.",
          state.Path());
    }
  }
}

StatusOr<Fd> ListenOnKnownPort(const StateFolder& state, int wanted) {
  const int last = static_cast<int>(ParseInt(ReadFile(state.Port()).value_or("")).value_or(0));
  StatusOr<Fd> listener = ListenOnLoopback(wanted != 0 ? wanted : last);
  // A service that was killed may give up its port a moment after its lock.
  for (int tries = 0; tries < 30 && absl::IsAlreadyExists(listener.status()); ++tries) {
    SleepFor(10 * kMillisecond);
    listener = ListenOnLoopback(wanted != 0 ? wanted : last);
  }
  if (!listener.ok() && wanted == 0) {
    LogIfError(Unavailable(
        "Port {} is taken, so the service moves. Run `shunter env` again in open shells.", last));
    listener = ListenOnLoopback(0);
  }
  RETURN_IF_ERROR(listener.status());
  if (const int port = LocalEndpoint(listener->Get()).port; port != last)
    RETURN_IF_ERROR(
        ReplaceFile(state.Port(), std::to_string(port), Durability::kSurvivesPowerLoss));
  return listener;
}

// A backup is opened with the configuration of its original, whose shared folder, cluster and
// address it must leave alone.
StatusOr<Hold> HoldIfBackup(const StateFolder& state, const DaemonOptions& options,
                            Config& config) {
  if (!IsBackup(state)) return Hold();
  Hold hold{.refuses_jobs = spec::IsCluster(config)};
  ASSIGN_OR_RETURN(hold.last_position, LastHeldPosition(state));
  config.clear_shared();
  if (hold.refuses_jobs) config.set_executor(std::string(spec::kProcessExecutor));
  if (options.on_demand) config.clear_listen();
  return hold;
}

bool IsWanted(const StateFolder& state) {
  return Exists(state.PinMark()) || absl::IsUnavailable(TryLock(state.UsersLock()).status());
}

void WaitForReasonToLeave(const StateFolder& state, Service& service, const Fd& signals,
                          Nanos idle_limit) {
  Nanos last_wanted = 0;
  while (!WaitUntilReadable(signals.Get(), NowNanos() + std::min(idle_limit / 4, 10 * kSecond))) {
    // Nobody can reach, or stop, a service whose folder was removed.
    if (!Exists(state.ServiceLock())) return;
    if (IsWanted(state)) last_wanted = NowNanos();
    if (NowNanos() - std::max(last_wanted, service.LastBusy()) > idle_limit) return;
    service.Tidy();
    malloc_trim(0);
  }
}

}  // namespace

Status RunDaemon(StateFolder state, Config config, const DaemonOptions& options) {
  ASSIGN_OR_RETURN(const Fd signals, ReceiveSignals({SIGTERM, SIGINT}));
  std::signal(SIGCHLD, SIG_DFL);
  RaiseOpenFileLimit();
  RETURN_IF_ERROR(client::PrepareStateFolder(state));
  ASSIGN_OR_RETURN(const Fd lock, LockState(state));
  if (chdir("/") != 0) return SystemError("Cannot enter /");
  config.set_executor(ChosenExecutor(state, config, options.executor));
  ASSIGN_OR_RETURN(const Hold hold, HoldIfBackup(state, options, config));
  ASSIGN_OR_RETURN(const Fd shared_lock, TakeSharedFolder(config.shared(), state));
  RETURN_IF_ERROR(CheckEngineSetup(state, config));

  std::vector<Fd> for_team;
  if (!config.listen().empty()) {
    ASSIGN_OR_RETURN(const Endpoint address, spec::ParseListenAddress(config.listen()));
    ASSIGN_OR_RETURN(for_team.emplace_back(), ListenOn(address));
  }
  std::vector<Fd> listeners;
  ASSIGN_OR_RETURN(listeners.emplace_back(), ListenOnKnownPort(state, options.port));
  const int port = LocalEndpoint(listeners.front().Get()).port;
  ASSIGN_OR_RETURN(std::unique_ptr<Service> opened, Service::Open(state, config, port, hold));
  // Its threads run until the process ends, however that comes.
  Service* const service = opened.release();
  if (!options.executor.empty())
    RETURN_IF_ERROR(
        ReplaceFile(state.Executor(), options.executor, Durability::kSurvivesPowerLoss));
  RETURN_IF_ERROR(options.on_demand ? WriteFile(state.OnDemandMark(), "")
                                    : RemoveTree(state.OnDemandMark()));
  ASSIGN_OR_RETURN(listeners.emplace_back(), ListenOnPath(state.Socket()));
  AcceptInBackground(std::move(listeners), Frontend::kMaxThreads,
                     [service](Fd connection) { service->Serve(std::move(connection)); });
  if (!for_team.empty()) {
    AcceptInBackground(std::move(for_team), Frontend::kMaxThreads,
                       [service](Fd connection) { service->ServeTeam(std::move(connection)); });
  }
  options.on_ready(port, service->Fingerprint());

  WaitForReasonToLeave(state, *service, signals,
                       options.on_demand && config.listen().empty()
                           ? resource::FromDuration(config.idle_exit())
                           : kNever);
  unlink(state.OnDemandMark().c_str());
  unlink(state.Socket().c_str());
  service->Drain();
  if (service->LiveJobCount() == 0) LogIfError(executor::StopRayHead(executor::RayFolder(state)));
  // All that was acknowledged is on disk, so an orderly end need be no different from a crash.
  std::_Exit(0);
}

}  // namespace shunter::server
