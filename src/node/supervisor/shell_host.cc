#include "node/supervisor/shell_host.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/file.h"
#include "base/network_folders.h"
#include "base/syscalls.h"
#include "node/supervisor/shell_session.h"

namespace shunter::supervisor {
namespace {

// Every replica looks for new shells for as long as it runs, which a file server would feel.
Nanos TimeBetweenLooksAt(const std::string& folder) {
  return NetworkFileSystemOf(folder).empty() ? 250 * kMillisecond : kSecond;
}

// The command's own variables prevail, since it may run in a virtual environment made for it.
StringMap EnvironmentOf(const ReplicaPlan& plan, pid_t command) {
  StringMap environment = plan.environment;
  const std::string block = ReadFile(Format("/proc/{}/environ", command)).value_or("");
  for (const std::string& entry : Split(block, '\0')) {
    const auto [name, value] = Cut(entry, "=");
    if (!value.empty()) environment[std::string(name)] = value;
  }
  return environment;
}

// A command with packages has mounts of its own, which lay its code out in its working folder.
// Where it has none, these calls fail and change nothing.
void SeeFilesAs(pid_t command, const std::string& working_folder) {
  for (const char* kind : {"user", "mnt"}) {
    if (const StatusOr<Fd> space = Open(Format("/proc/{}/ns/{}", command, kind), O_RDONLY);
        space.ok())
      setns(space->Get(), 0);
  }
  if (chdir(working_folder.c_str()) != 0)
    LogIfError(SystemError("Cannot enter {}", working_folder));
}

}  // namespace

ShellHost::ShellHost(const ReplicaPlan* plan, pid_t command)
    : plan_(plan), command_(command), pause_(TimeBetweenLooksAt(plan->shells_folder)) {
  if (!plan->shells_folder.empty()) next_look_ = NowNanos() + pause_;
}

ShellHost::~ShellHost() {
  for (const std::string& name : started_)
    RemoveTree(Format("{}/{}", plan_->shells_folder, name)).IgnoreError();
}

void ShellHost::Look() {
  next_look_ = NowNanos() + pause_;
  for (const std::string& name : ListFolder(plan_->shells_folder).value_or(Strings())) {
    if (name.starts_with('.') || name.starts_with(kAttachmentPrefix) ||
        !started_.insert(name).second)
      continue;
    const ShellFolder folder(Format("{}/{}", plan_->shells_folder, name));
    const pid_t child = fork();
    if (child < 0) started_.erase(name);
    if (child != 0) continue;
    CloseFrom(STDERR_FILENO + 1);
    SeeFilesAs(command_, plan_->working_folder);
    RunShell(folder, plan_->name, EnvironmentOf(*plan_, command_));
    _exit(0);
  }
}

}  // namespace shunter::supervisor
