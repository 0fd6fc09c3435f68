#include "node/sandbox/try_in_child.h"

#include <unistd.h>

#include "base/process.h"

namespace shunter::node {

Status TryInChild(const std::function<Status()>& attempt) {
  ASSIGN_OR_RETURN(Pipe report, MakePipe());
  const pid_t child = fork();
  if (child < 0) return SystemError("Cannot start a process");
  if (child == 0) {
    const Status status = attempt();
    WriteAll(report.write.Get(), MessageOf(status)).IgnoreError();
    _exit(status.ok() ? 0 : 1);
  }
  report.write.Close();
  const std::string complaint = ReadToEnd(report.read.Get()).value_or("");
  return WaitForExit(child) == 0 ? OkStatus() : FailedPrecondition("{}", complaint);
}

}  // namespace shunter::node
