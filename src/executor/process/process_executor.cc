#include "executor/process/process_executor.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/process.h"
#include "base/secrets.h"
#include "executor/damage.h"
#include "node/keeper/mounts.h"
#include "node/sandbox/private_network.h"
#include "node/sandbox/sandbox.h"
#include "node/supervisor/working_files.h"

namespace shunter::executor {
namespace {

using supervisor::ReplicaStatus;

// An observation is reused until a watch reports a change, or for this long in case it missed one.
constexpr Nanos kLongestReuse = 2 * kSecond;

// Any answer but a free lock counts as running: an error must not look like lost work.
bool AnyProcessLeft(const node::AttemptFolder& folder) {
  const Status lock = TryLock(folder.Lock()).status();
  return !lock.ok() && !absl::IsNotFound(lock);
}

// A stored pid could by now be another process's. The holder of a lock cannot.
Fd FindKeeper(const node::AttemptFolder& folder) {
  const StatusOr<Fd> started = Open(folder.Started(), O_RDONLY);
  if (!started.ok()) return {};
  const auto holder = [&] {
    struct flock lock{.l_type = F_RDLCK};
    return fcntl(started->Get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
  };
  const pid_t pid = holder();
  StatusOr<Fd> keeper = OpenPidFd(pid);
  return keeper.ok() && holder() == pid ? *std::move(keeper) : Fd();
}

ReplicaStatus Lost(ReplicaStatus status, const node::AttemptFolder& folder) {
  const std::string errors(Trim(ReadFile(folder.Errors()).value_or("")));
  status.phase = ReplicaStatus::Phase::kEnded;
  status.end_time = NowNanos();
  status.stopped = Exists(folder.Stop());
  status.exit = {
      .cause = supervisor::Exit::Cause::kLost,
      .detail = errors.empty() ? "Its processes were killed, or the machine restarted." : errors};
  return status;
}

// The keeper removes its scratch folder last. So if that is gone, no reboot cut the attempt short.
bool KeeperFinished(const node::AttemptFolder& folder) { return !Exists(folder.Scratch()); }

// Replicas can read their supervisor's variables, and the service's own credentials are not theirs.
StringMap VariablesForKeeper() { return VariablesFreeOfSecrets(CurrentEnvironment()); }

}  // namespace

Status ProcessExecutor::Validate(const node::Gang& gang) const {
  if (gang.replicas.empty() || gang.replicas.size() > node::PrivateNetwork::kMaxHosts) {
    return InvalidArgument("A job on one machine has 1 to {} replicas; this one has {}.",
                           node::PrivateNetwork::kMaxHosts, gang.replicas.size());
  }
  return node::CheckReplicas(gang);
}

Status ProcessExecutor::Start(const AttemptId& id, const node::Gang& gang) {
  RETURN_IF_ERROR(Validate(gang));
  const MutexLock guard(mutex_);
  const node::AttemptFolder folder = FolderOf(id);
  RETURN_IF_ERROR(MakeFolders(folder.Statuses()));
  // The keeper inherits the lock, so there is no moment at which it runs unseen.
  const StatusOr<Fd> lock = TryLock(folder.Lock());
  if (absl::IsUnavailable(lock.status()) || Exists(folder.Started())) return OkStatus();
  RETURN_IF_ERROR(lock.status());

  if (!isolation_) isolation_ = node::ProbeIsolation(options_.buckets_folder).isolation;
  RETURN_IF_ERROR(WriteFile(folder.Plan(), node::SerializeAttemptPlan(
                                               {.gang = gang,
                                                .isolation = *isolation_,
                                                .buckets_folder = options_.buckets_folder,
                                                .environments_folder = options_.environments_folder,
                                                .service_socket = options_.service_socket})));
  ASSIGN_OR_RETURN(const Fd errors, Open(folder.Errors(), O_WRONLY | O_CREAT | O_APPEND));
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.command = {options_.supervisor_program, "attempt", folder.Path()},
                          .environment = VariablesForKeeper(),
                          .fds = {-1, errors.Get(), errors.Get(), lock->Get()},
                          .working_folder = "/",
                          .new_session = true}));
  Tracked& attempt = Track(id, gang);
  if (StatusOr<Fd> keeper = OpenPidFd(pid); keeper.ok()) WatchKeeper(attempt, *std::move(keeper));
  return OkStatus();
}

StatusOr<std::vector<Observation>> ProcessExecutor::Observe(std::span<const AttemptId> ids) {
  const MutexLock guard(mutex_);
  std::vector<Observation> observations;
  for (const AttemptId& id : ids) {
    ASSIGN_OR_RETURN(Tracked * attempt, Find(id));
    if (attempt != nullptr) RETURN_IF_ERROR(Refresh(id, *attempt));
    observations.push_back(attempt == nullptr ? Observation() : attempt->observation);
  }
  return observations;
}

Status ProcessExecutor::Stop(const AttemptId& id, Nanos grace) {
  const MutexLock guard(mutex_);
  ASSIGN_OR_RETURN(const Tracked* attempt, Find(id));
  return attempt == nullptr ? OkStatus() : AskToStop(FolderOf(id), *attempt, grace);
}

Status ProcessExecutor::AskToStop(const node::AttemptFolder& folder, const Tracked& attempt,
                                  Nanos grace) {
  const std::string stop_file = folder.Stop();
  Status status;
  if (!Exists(stop_file)) {
    status =
        ReplaceFile(stop_file, std::to_string(NowNanos() + grace), Durability::kSurvivesProcess);
  }
  // Even with a full disk the replicas must stop; they then take the default grace.
  if (attempt.keeper.IsOpen()) SignalPidFd(attempt.keeper, SIGTERM);
  return status;
}

Status ProcessExecutor::Remove(const AttemptId& id) {
  const MutexLock guard(mutex_);
  const node::AttemptFolder folder = FolderOf(id);
  if (AnyProcessLeft(folder)) return FailedPrecondition("Attempt {} is still running.", id);
  const auto attempt = attempts_.extract(id);
  if (attempt) rmdir(attempt.mapped().work_folder.c_str());
  if (attempt && attempt.mapped().keeper.IsOpen()) {
    siginfo_t ignored{};  // Fails, harmlessly, for a keeper that an earlier service started.
    waitid(P_PIDFD, attempt.mapped().keeper.Get(), &ignored, WEXITED);
  }
  node::DetachDeadMounts(folder.Mounts());
  return RemoveTree(folder.Path());
}

node::AttemptFolder ProcessExecutor::FolderOf(const AttemptId& id) const {
  return node::AttemptFolder(Format("{}/{}", options_.attempts_folder, id));
}

ProcessExecutor::Tracked& ProcessExecutor::Track(const AttemptId& id, const node::Gang& gang) {
  Tracked& attempt = attempts_[id];
  attempt.observation = {.absent = false};
  attempt.work_folder = gang.work_folder;
  attempt.kept_folder = Format("{}/{}", options_.buckets_folder, gang.kept_folder);
  for (const node::Replica& replica : gang.replicas) {
    attempt.observation.replicas.push_back({.name = replica.name});
  }
  attempt.on_status = watcher_->OnFolderChange(FolderOf(id).Statuses(), [this, &attempt] {
    attempt.changed = true;
    options_.on_change();
  });
  return attempt;
}

void ProcessExecutor::WatchKeeper(Tracked& attempt, Fd keeper) {
  if (!keeper.IsOpen()) return;
  attempt.on_keeper_exit = nullptr;
  attempt.keeper = std::move(keeper);
  attempt.on_keeper_exit = watcher_->OnExit(attempt.keeper, [this, &attempt] {
    attempt.changed = true;
    options_.on_change();
  });
}

StatusOr<ProcessExecutor::Tracked*> ProcessExecutor::Find(const AttemptId& id) {
  const node::AttemptFolder folder = FolderOf(id);
  const auto found = attempts_.find(id);
  Tracked* attempt = found == attempts_.end() ? nullptr : &found->second;
  if (attempt == nullptr) {
    const bool running = AnyProcessLeft(folder);
    if (!running && !Exists(folder.Started())) return nullptr;
    const StatusOr<node::AttemptPlan> plan = node::ReadAttemptPlan(folder.Plan());
    if (absl::IsResourceExhausted(plan.status())) return plan.status();
    attempt = &Track(id, plan.ok() ? plan->gang : node::Gang());
    attempt->damaged = attempt->observation.replicas.empty();
  }
  if (!attempt->keeper.IsOpen()) WatchKeeper(*attempt, FindKeeper(folder));
  return attempt;
}

Status ProcessExecutor::Refresh(const AttemptId& id, Tracked& attempt) {
  if (!attempt.changed.exchange(false) && NowNanos() - attempt.observed_at < kLongestReuse) {
    return OkStatus();
  }
  const node::AttemptFolder folder = FolderOf(id);
  // Asked first: whatever the processes wrote before they went is then there to read.
  const bool running = AnyProcessLeft(folder);
  attempt.observed_at = NowNanos();
  if (attempt.damaged) {
    if (running) LogIfError(AskToStop(folder, attempt, kGraceOfDamagedAttempt));
    // A power loss empties the plan too, and calls for another attempt.
    const bool cut_short = !KeeperFinished(folder) && !Exists(folder.Stop());
    attempt.observation = ObserveWithoutPlan(
        folder, cut_short ? Lost({}, folder).exit : DamageIn(folder.Plan()), running);
    return OkStatus();
  }
  if (!running)
    LogIfError(supervisor::SaveAbandonedFiles(attempt.work_folder, attempt.kept_folder));
  for (auto& [name, status] : attempt.observation.replicas) {
    if (status.phase == ReplicaStatus::Phase::kEnded) continue;
    ASSIGN_OR_RETURN(status, supervisor::ReadStatus(folder.StatusOf(name)));
    if (running || status.phase == ReplicaStatus::Phase::kEnded) continue;
    const bool unreadable = status.phase == ReplicaStatus::Phase::kPending &&
                            Exists(folder.StatusOf(name)) && KeeperFinished(folder);
    status = Lost(status, folder);
    if (unreadable) status.exit = DamageIn(folder.StatusOf(name));
  }
  return OkStatus();
}

}  // namespace shunter::executor
