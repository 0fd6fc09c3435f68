#include "executor/process/process_executor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/process.h"
#include "base/secrets.h"
#include "node/agent/agent.h"
#include "node/agent/mounts.h"
#include "node/supervisor/stop_rules.h"
#include "node/supervisor/working_files.h"

namespace shunter::executor {
namespace {

// Any answer but a free lock counts as running: an error must not look like lost work.
bool AnyProcessLeft(const node::AttemptFolder& folder) {
  const StatusOr<Fd> lock = TryLock(folder.Lock());
  // Closing would not free it while a child of another thread has a copy, before its exec.
  if (lock.ok()) flock(lock->Get(), LOCK_UN);
  return !lock.ok() && !absl::IsNotFound(lock.status());
}

// A stored pid could by now be another process's. The holder of a lock cannot.
Fd FindAgent(const node::AttemptFolder& folder) {
  const StatusOr<Fd> started = Open(folder.Started(), O_RDONLY);
  if (!started.ok()) return {};
  const auto holder = [&] {
    struct flock lock{.l_type = F_RDLCK};
    return fcntl(started->Get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
  };
  const pid_t pid = holder();
  StatusOr<Fd> agent = OpenPidFd(pid);
  return agent.ok() && holder() == pid ? *std::move(agent) : Fd();
}

supervisor::Exit LossIn(const node::AttemptFolder& folder) {
  const std::string errors(Trim(ReadFile(folder.Errors()).value_or("")));
  return Lost(errors.empty() ? "Its processes were killed, or the machine restarted." : errors);
}

// The agent removes its scratch folder last. So if that is gone, no reboot cut the attempt short.
bool AgentFinished(const node::AttemptFolder& folder) { return !Exists(folder.Scratch()); }

// Concludes what became of the replicas of an attempt that has no process left.
Status Conclude(AttemptRecord& record) {
  const node::AttemptSpec& spec = record.Spec();
  const node::AttemptFolder folder = spec.Folder();
  LogIfError(supervisor::SaveAbandonedFiles(spec.gang.work_folder, spec.KeptFolder()));
  RETURN_IF_ERROR(record.Refresh());
  if (record.HasEnded()) return OkStatus();
  EngineStatus gone{.whole = LossIn(folder), .stopped = Exists(folder.Stop())};
  for (const auto& [name, status] : record.Observed().replicas) {
    if (status.phase == supervisor::ReplicaStatus::Phase::kPending &&
        Exists(folder.StatusOf(name)) && AgentFinished(folder))
      gone.ended[name] = DamageIn(folder.StatusOf(name));
  }
  // If this cannot be written, the next service concludes it again.
  LogIfError(record.Absorb(gone));
  return OkStatus();
}

}  // namespace

Status ProcessExecutor::Start(const AttemptId& id, const node::Gang& gang) {
  const node::AttemptFolder folder = site_.FolderOf(id);
  RETURN_IF_ERROR(MakeFolders(folder.Path()));
  // The agent inherits the lock, so there is no moment at which it runs unseen.
  const StatusOr<Fd> lock = TryLock(folder.Lock());
  if (absl::IsUnavailable(lock.status()) || Exists(folder.Started())) return OkStatus();
  RETURN_IF_ERROR(lock.status());

  node::AttemptSpec spec = site_.NewSpec(id, gang);
  std::call_once(probed_,
                 [&] { isolation_ = node::ProbeIsolation(spec.buckets_folder).isolation; });
  spec.isolation = isolation_;
  RETURN_IF_ERROR(node::StoreAttemptSpec(spec));
  ASSIGN_OR_RETURN(const Fd errors, Open(folder.Errors(), O_WRONLY | O_CREAT | O_APPEND));
  // Replicas can read their supervisor's variables, and the service's credentials are not theirs.
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.command = node::AgentCommand(spec),
                          .environment = VariablesFreeOfSecrets(CurrentEnvironment()),
                          .fds = {-1, errors.Get(), errors.Get(), lock->Get()},
                          .working_folder = "/",
                          .new_session = true}));
  Track(id, std::move(spec), OpenPidFd(pid).value_or(Fd()));
  // It may have written a status before that was watched for.
  site_.on_change(id);
  return OkStatus();
}

StatusOr<Observation> ProcessExecutor::Observe(const AttemptId& id) {
  ASSIGN_OR_RETURN(const Pointer found, Find(id));
  if (!found) return Observation();
  Attempt& attempt = *found;
  const node::AttemptFolder folder = site_.FolderOf(id);
  // Asked first: whatever the processes wrote before they went is then there to read.
  const bool running = AnyProcessLeft(folder);
  if (const MutexLock lock(attempt.mutex); attempt.record) {
    if (running && !attempt.agent.IsOpen()) WatchAgent(id, attempt, FindAgent(folder));
    RETURN_IF_ERROR(running ? attempt.record->RefreshChanged(/*poll=*/true)
                            : Conclude(*attempt.record));
    return attempt.record->Observed();
  }
  if (running) LogIfError(Stop(id, kGraceOfDamagedAttempt));
  // A power loss empties the spec too, and calls for another attempt.
  const bool cut_short = !AgentFinished(folder) && !Exists(folder.Stop());
  return ObserveWithoutSpec(folder, cut_short ? LossIn(folder) : DamageIn(folder.SpecFile()),
                            running);
}

Status ProcessExecutor::Stop(const AttemptId& id, Nanos grace) {
  ASSIGN_OR_RETURN(const Pointer found, Find(id));
  if (!found) return OkStatus();
  Attempt& attempt = *found;
  const node::AttemptFolder folder = site_.FolderOf(id);
  Status status = supervisor::RequestStop(folder.Stop(), NowNanos() + grace);
  // Even with a full disk the replicas must stop; they then take the default grace.
  const MutexLock lock(attempt.mutex);
  if (!attempt.agent.IsOpen()) WatchAgent(id, attempt, FindAgent(folder));
  if (attempt.agent.IsOpen()) SignalPidFd(attempt.agent, SIGTERM);
  return status;
}

Status ProcessExecutor::Remove(const AttemptId& id) {
  const node::AttemptFolder folder = site_.FolderOf(id);
  if (AnyProcessLeft(folder)) return FailedPrecondition("Attempt {} is still running.", id);
  MutexLock lock(mutex_);
  const auto found = attempts_.extract(id);
  lock.Unlock();
  if (found) {
    Attempt& attempt = *found.mapped();
    const MutexLock own(attempt.mutex);
    if (attempt.record) rmdir(attempt.record->Spec().gang.work_folder.c_str());
    constexpr auto kByPidfd = static_cast<idtype_t>(3);  // P_PIDFD, which glibc 2.28 lacks.
    siginfo_t ignored{};  // Fails, harmlessly, for an agent that an earlier service started.
    waitid(kByPidfd, attempt.agent.Get(), &ignored, WEXITED);
  }
  node::DetachDeadMounts(folder.Mounts());
  return RemoveTree(folder.Path());
}

ProcessExecutor::Pointer ProcessExecutor::Track(const AttemptId& id,
                                                std::optional<node::AttemptSpec> spec, Fd agent) {
  const auto made = std::make_shared<Attempt>();
  Attempt& attempt = *made;
  if (const MutexLock lock(attempt.mutex); spec) {
    attempt.record.emplace(*std::move(spec), site_);
    WatchAgent(id, attempt, std::move(agent));
  }
  const MutexLock lock(mutex_);
  return attempts_.try_emplace(id, made).first->second;
}

void ProcessExecutor::WatchAgent(const AttemptId& id, Attempt& attempt, Fd agent) const {
  if (!agent.IsOpen()) return;
  attempt.agent = std::move(agent);
  attempt.on_agent_exit =
      site_.watcher->OnExit(attempt.agent, std::bind_front(site_.on_change, id));
}

StatusOr<ProcessExecutor::Pointer> ProcessExecutor::Find(const AttemptId& id) {
  if (const MutexLock lock(mutex_); attempts_.contains(id)) return attempts_[id];
  const node::AttemptFolder folder = site_.FolderOf(id);
  if (!AnyProcessLeft(folder) && !Exists(folder.Started())) return nullptr;
  StatusOr<node::AttemptSpec> spec = node::LoadAttemptSpec(folder);
  if (absl::IsResourceExhausted(spec.status())) return spec.status();
  return Track(id, spec.ok() ? std::optional(*std::move(spec)) : std::nullopt, Fd());
}

}  // namespace shunter::executor
