#include "node/agent/mounts.h"

#include <sys/mount.h>

#include "base/process.h"

namespace shunter::node {

void Mounts::Start(const AttemptSpec& spec) {
  for (const Mount& mount : spec.gang.mounts) {
    const std::string own = Format("{}/{}", spec.Folder().Mounts(), mount.bucket);
    const Status started =
        spec.IsLocal() ? StartOne(mount, own) : Unimplemented("This executor mounts none.");
    if (started.ok()) {
      folders_[mount.bucket] = own;
    } else {
      failures_[mount.bucket] = MessageOf(started);
    }
  }
}

Status Mounts::StartOne(const Mount& mount, const std::string& folder) {
  RETURN_IF_ERROR(MakeFolders(folder));
  ASSIGN_OR_RETURN(Pipe lifeline, MakePipe());
  ASSIGN_OR_RETURN(Pipe report, MakePipe());
  Strings command = mount.command;
  command.push_back(folder);
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.command = command,
                          .environment = mount.environment,
                          .fds = {lifeline.read.Get(), report.write.Get(), report.write.Get()}}));
  report.write.Close();
  ASSIGN_OR_RETURN(processes_.emplace_back(), OpenPidFd(pid));
  lifelines_.push_back(std::move(lifeline.write));
  ASSIGN_OR_RETURN(const std::string said, ReadToEnd(report.read.Get()));
  if (said.ends_with(Mount::kReady)) return OkStatus();
  return FailedPrecondition("{}", ReplaceAll(Trim(said), "\n", " "));
}

void Mounts::End() {
  lifelines_.clear();
  const Nanos deadline = NowNanos() + 5 * kSecond;
  for (const Fd& process : std::exchange(processes_, {})) {
    if (process.IsOpen()) WaitUntilReadable(process.Get(), deadline);
  }
}

void DetachDeadMounts(const std::string& folder) {
  for (const std::string& path : PathsIn(folder)) {
    if (umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0 && errno == EPERM)
      Capture({.command = {"fusermount3", "-u", "-z", "--", path}}).IgnoreError();
  }
}

}  // namespace shunter::node
