#include "executor/process/keeper.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>

#include "base/process.h"
#include "executor/process/mounts.h"
#include "executor/process/placement.h"
#include "executor/process/python_environment.h"
#include "executor/process/relay.h"
#include "executor/process/sandbox.h"
#include "supervisor/descendants.h"
#include "supervisor/log_file.h"
#include "supervisor/replica_status.h"
#include "supervisor/supervisor.h"

namespace shunter::executor {
namespace {

using supervisor::Exit;
using supervisor::ReplicaStatus;

bool IsInSharedMemory(const std::string& path) {
  std::error_code error;
  return (std::filesystem::canonical(path, error) / "").string().starts_with("/dev/shm/");
}

// A replica's own /dev/shm would hide a state folder or a bucket that lies in the machine's.
bool KeepsFilesInSharedMemory(const std::string& buckets_folder) {
  std::error_code error;
  for (const auto& bucket : std::filesystem::directory_iterator(buckets_folder, error)) {
    if (bucket.is_symlink(error) && IsInSharedMemory(bucket.path())) return true;
  }
  return IsInSharedMemory(buckets_folder);
}

class Keeper {
 public:
  Keeper(std::string program, AttemptFolder folder, AttemptPlan plan, Placement placement,
         const Mounts* mounts)
      : program_(std::move(program)),
        folder_(std::move(folder)),
        plan_(std::move(plan)),
        placement_(std::move(placement)),
        mounts_(mounts) {}

  Status Run(const Fd& signals) {
    RETURN_IF_ERROR(WriteSharedFiles());
    RETURN_IF_ERROR(MakeUpForMissingGcs());
    RETURN_IF_ERROR(WriteNotices());
    ASSIGN_OR_RETURN(Pipe lifeline, MakePipe());
    if (Exists(folder_.Stop())) lifeline.write.Close();
    for (size_t i = 0; i < plan_.gang.replicas.size(); ++i) {
      const std::string& name = plan_.gang.replicas[i].name;
      if (const StatusOr<pid_t> pid = StartReplica(i, lifeline.read); pid.ok()) {
        running_[*pid] = name;
      } else {
        RecordEnd(name, {.cause = Exit::Cause::kStartError, .detail = MessageOf(pid.status())});
      }
    }
    StartRelay(std::move(placement_.relay_listeners), plan_.service_socket,
               plan_.gang.upstream_proxy);

    while (!running_.empty()) {
      WaitUntilReadable(signals.Get(), kNever);
      while (const int signal = NextSignal(signals)) {
        if (signal != SIGCHLD) lifeline.write.Close();
      }
      Reap();
    }
    return OkStatus();
  }

 private:
  std::string InScratch(std::string_view name) const {
    return Format("{}/{}", folder_.Scratch(), name);
  }

  std::string LogOf(const Replica& replica) const {
    return Format("{}/{}", plan_.gang.log_folder,
                  LogFileName(BaseName(folder_.Path()), replica.name));
  }

  Status WriteSharedFiles() {
    const std::string files = InScratch("files");
    placement_.addresses[FilesFolder()] = files;
    RETURN_IF_ERROR(MakeFolders(files));
    RETURN_IF_ERROR(MakeFolders(plan_.gang.log_folder));
    for (const auto& [name, content] : plan_.gang.files) {
      const std::string path = Format("{}/{}", files, name);
      if (Contains(name, "/")) RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
      RETURN_IF_ERROR(WriteFile(path, FillIn(content, placement_.addresses)));
    }
    for (const auto& [path, content] : placement_.system_files) {
      covered_files_[path] = InScratch(BaseName(path));
      RETURN_IF_ERROR(WriteFile(covered_files_[path], content, 0644));
    }
    return OkStatus();
  }

  Status MakeUpForMissingGcs() {
    std::error_code error;
    if (plan_.isolation != Isolation::kNone ||
        std::filesystem::equivalent("/gcs", plan_.buckets_folder, error)) {
      return OkStatus();
    }
    gcs_substitute_ = plan_.buckets_folder;
    // The path goes into shell scripts too, so one that would need quotes is given another name.
    if (ShellQuoted(gcs_substitute_) != gcs_substitute_) {
      if (chdir(gcs_substitute_.c_str()) != 0)
        return SystemError("Cannot enter {}", gcs_substitute_);
      gcs_substitute_ = Format("/proc/{}/cwd", getpid());
    }
    placement_.notices.push_back(Format(
        "This machine cannot make a sandbox, so there is no /gcs. Paths under it in arguments and "
        "variables now lead to {}; those in code do not. `shunter doctor` says how to mend this.",
        plan_.buckets_folder));
    return OkStatus();
  }

  Status WriteNotices() {
    std::ranges::copy(mounts_->Notices(), std::back_inserter(placement_.notices));
    if (placement_.notices.empty()) return OkStatus();
    ASSIGN_OR_RETURN(auto log, supervisor::LogWriter::Open(LogOf(plan_.gang.replicas.front())));
    return log.Write(supervisor::LogStream::kWarning, Join(placement_.notices, "\n"));
  }

  StatusOr<supervisor::ReplicaPlan> PlanReplica(size_t index) const {
    const Replica& replica = plan_.gang.replicas[index];
    supervisor::ReplicaPlan plan{.name = replica.name,
                                 .command = replica.command,
                                 .environment = replica.environment,
                                 .working_folder = replica.working_folder,
                                 .restart_limit = replica.restart_limit,
                                 .log_file = LogOf(replica),
                                 .status_file = folder_.StatusOf(replica.name),
                                 .stop_file = folder_.Stop()};
    // A folder that replicas share is cleared only by the first, whose end is the gang's.
    if (index == 0 || replica.working_folder != plan_.gang.replicas.front().working_folder ||
        replica.working_folder.empty()) {
      plan.rescue_folder =
          Format("{}/{}.{}", plan_.gang.rescue_folder, BaseName(folder_.Path()), replica.name);
    }
    if (plan.working_folder.empty()) {
      plan.working_folder = InScratch(replica.name);
      RETURN_IF_ERROR(MakeFolders(plan.working_folder));
    }
    if (replica.python.disposable) {
      plan.command =
          InDisposablePython(program_, InScratch(replica.name + ".python"), plan.command);
    } else if (!replica.python.packages.empty()) {
      plan.command =
          WithPackages(program_, plan_.environments_folder, replica.python.packages, plan.command);
    }
    const auto complete = [&](std::string& text) {
      if (!gcs_substitute_.empty()) text = WithRealBucketPaths(text, gcs_substitute_);
      text = FillIn(text, placement_.addresses);
    };
    for (std::string& word : plan.command) complete(word);
    for (auto& [name, value] : plan.environment) complete(value);
    return plan;
  }

  Sandbox SandboxOf(const Replica& replica) const {
    // Replicas on the machine's network may be NCCL peers, which meet by pid and in shared memory.
    const bool apart = placement_.network || plan_.gang.replicas.size() == 1;
    const bool needs_machines_shm = keeps_files_in_shm_ || IsInSharedMemory(replica.working_folder);
    return {.buckets_folder = plan_.buckets_folder,
            .own_processes = apart && plan_.isolation == Isolation::kMountsAndProcesses,
            .own_shared_memory = apart && !needs_machines_shm && IsFolder("/dev/shm"),
            .hostname = placement_.network ? replica.hostname : "",
            .covered_files = covered_files_,
            .mounted_buckets = mounts_->Folders()};
  }

  StatusOr<pid_t> StartReplica(size_t index, const Fd& lifeline) {
    const Replica& replica = plan_.gang.replicas[index];
    ASSIGN_OR_RETURN(const supervisor::ReplicaPlan plan, PlanReplica(index));
    const std::string plan_file = InScratch(replica.name + ".json");
    RETURN_IF_ERROR(WriteFile(plan_file, supervisor::SerializePlan(plan)));

    SpawnOptions options{.command = {program_, "replica", plan_file},
                         .fds = {-1, 2, 2, kAttemptLockFd, lifeline.Get()}};
    if (plan_.isolation != Isolation::kNone) {
      options.command = InSandbox(SandboxOf(replica), options.command);
    }
    if (placement_.network) {
      options.network_namespace = placement_.network->Hosts()[index].network_namespace.Get();
    }
    return Spawn(options);
  }

  void Reap() {
    int wait_status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
      const auto replica = running_.extract(pid);
      if (!replica || wait_status == 0) continue;
      const std::string errors(Trim(ReadFile(folder_.Errors()).value_or("")));
      RecordEnd(replica.mapped(),
                {.cause = Exit::Cause::kLost,
                 .detail = errors.empty() ? "Its supervisor was killed." : errors});
    }
  }

  // For a replica whose supervisor could not do so.
  void RecordEnd(const std::string& replica, const Exit& exit) const {
    ReplicaStatus status =
        supervisor::ReadStatus(folder_.StatusOf(replica)).value_or(ReplicaStatus());
    if (status.phase == ReplicaStatus::Phase::kEnded) return;
    status.phase = ReplicaStatus::Phase::kEnded;
    status.end_time = NowNanos();
    status.exit = exit;
    status.stopped = Exists(folder_.Stop());
    LogIfError(supervisor::AppendStatus(folder_.StatusOf(replica), status));
  }

  std::string program_;
  AttemptFolder folder_;
  AttemptPlan plan_;
  Placement placement_;
  const Mounts* mounts_;
  bool keeps_files_in_shm_ = KeepsFilesInSharedMemory(plan_.buckets_folder);
  // What stands for /gcs when there is none; otherwise empty.
  std::string gcs_substitute_;
  StringMap covered_files_;
  std::map<pid_t, std::string> running_;
};

}  // namespace

Status KeepAttempt(const std::string& program, const AttemptFolder& folder) {
  supervisor::AdoptOrphans();
  ASSIGN_OR_RETURN(const Fd signals, ReceiveSignals({SIGCHLD, SIGTERM, SIGINT, SIGHUP}));
  // Only one process can make this file, so no attempt runs twice.
  ASSIGN_OR_RETURN(const Fd started, Open(folder.Started(), O_WRONLY | O_CREAT | O_EXCL));
  struct flock whole_file{.l_type = F_WRLCK};
  if (fcntl(started.Get(), F_SETLK, &whole_file) != 0) {
    return SystemError("Cannot lock {}", folder.Started());
  }

  ASSIGN_OR_RETURN(const std::string text, ReadFile(folder.Plan()));
  ASSIGN_OR_RETURN(AttemptPlan plan, ParseAttemptPlan(text));
  // First, since a private network can cost this process the right to mount.
  Mounts mounts(plan.gang.mounts, folder.Mounts());
  ASSIGN_OR_RETURN(Placement placement, Place(plan));
  Status status =
      Keeper(program, folder, std::move(plan), std::move(placement), &mounts).Run(signals);
  mounts.End();
  supervisor::KillDescendants();
  status.Update(RemoveTree(folder.Scratch()));
  return status;
}

}  // namespace shunter::executor
