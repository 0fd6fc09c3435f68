#include "node/keeper/keeper.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>

#include "base/process.h"
#include "net/socket.h"
#include "node/keeper/mounts.h"
#include "node/keeper/placement.h"
#include "node/relay.h"
#include "node/replica_launch.h"
#include "node/sandbox/sandbox.h"
#include "node/supervisor/descendants.h"
#include "node/supervisor/replica_status.h"

namespace shunter::node {
namespace {

using supervisor::Exit;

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
    // Once, and not for each replica.
    for (auto& [name, start] : plan_.gang.shared_starts)
      start = FillIn(start, placement_.addresses);
    ASSIGN_OR_RETURN(Pipe lifeline, MakePipe());
    if (Exists(folder_.Stop())) lifeline.write.Close();
    for (size_t i = 0; i < plan_.gang.replicas.size(); ++i) {
      const std::string& name = plan_.gang.replicas[i].name;
      if (const StatusOr<pid_t> pid = StartReplica(i, lifeline.read); pid.ok()) {
        running_[*pid] = name;
      } else {
        RecordEnd(name,
                  {.cause = Exit::Cause::kRefused,
                   .detail = Format("{} could not start. {}", name, MessageOf(pid.status()))});
      }
    }
    StartRelay(
        std::move(placement_.relay_listeners),
        [socket = plan_.service_socket] { return ConnectToPath(socket); },
        plan_.gang.upstream_proxy);
    // The rest is most of this process's memory, and is not needed again.
    plan_.gang = {.work_folder = plan_.gang.work_folder, .stop_grace = plan_.gang.stop_grace};
    malloc_trim(0);

    while (!running_.empty()) {
      // A replica that fails asks for the others to be stopped.
      if (Exists(folder_.Stop())) lifeline.write.Close();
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

  Status WriteSharedFiles() {
    placement_.addresses[FilesFolder()] = InScratch("files");
    RETURN_IF_ERROR(MakeFolders(plan_.gang.log_folder));
    RETURN_IF_ERROR(WriteGangFiles(plan_.gang.files, placement_.addresses));
    for (const auto& [path, content] : placement_.system_files) {
      covered_files_[path] = InScratch(BaseName(path));
      RETURN_IF_ERROR(WriteFile(covered_files_[path], content, 0644));
    }
    return OkStatus();
  }

  Status MakeUpForMissingGcs() {
    if (plan_.isolation != Isolation::kNone) return OkStatus();
    ASSIGN_OR_RETURN(gcs_substitute_, SubstituteForGcs(plan_.buckets_folder, placement_.notices));
    return OkStatus();
  }

  Status WriteNotices() {
    for (const auto& [bucket, reason] : mounts_->Failures()) {
      placement_.notices.push_back(
          Format("/gcs/{0} is empty, so read gs://{0} with a storage client. {1}", bucket, reason));
    }
    return Warn(LogOf(plan_.gang, folder_, plan_.gang.replicas.front().name), placement_.notices);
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
    for (const auto& [bucket, reason] : mounts_->Failures())
      RETURN_IF_ERROR(CheckNotNeeded(replica, bucket, reason));
    ASSIGN_OR_RETURN(Strings command,
                     PrepareSupervisor(plan_.gang, replica,
                                       {.program = program_,
                                        .folder = folder_,
                                        .environments_folder = plan_.environments_folder,
                                        .buckets_folder = plan_.buckets_folder,
                                        .gcs_substitute = gcs_substitute_,
                                        .values = &placement_.addresses}));
    SpawnOptions options{.command = std::move(command),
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

  void RecordEnd(const std::string& replica, const Exit& exit) const {
    LogIfError(RecordEndOf(folder_, plan_.gang.work_folder, replica, exit, plan_.gang.stop_grace));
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

  ASSIGN_OR_RETURN(AttemptPlan plan, ReadAttemptPlan(folder.Plan()));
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

}  // namespace shunter::node
