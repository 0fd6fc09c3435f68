// shunter-supervisor: the static program behind every job. The service carries a copy and
// unpacks it into the state folder; users never run it.

#include <nss.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/file.h"
#include "base/process.h"
#include "node/agent/agent.h"
#include "node/agent/replica_launch.h"
#include "node/code_snapshot.h"
#include "node/profiler_ports.h"
#include "node/python/machine_python.h"
#include "node/python/python_environment.h"
#include "node/python/task_python.h"
#include "node/python/versions.h"
#include "node/remote/remote_agent.h"
#include "node/serving/serve.h"
#include "node/supervisor/command_terminal.h"
#include "node/supervisor/supervisor.h"

namespace shunter::node {
namespace {

StatusOr<supervisor::ReplicaPlan> ReadPlan(const std::string& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  return supervisor::ParsePlan(text);
}

Status RunMode(const Strings& words) {
  const std::string& mode = words[1];
  if (mode == "replica") {
    ASSIGN_OR_RETURN(supervisor::ReplicaPlan plan, ReadPlan(words[2]));
    MachinePythonGuard python;
    python.Protect(words[0], plan);
    PlanVersionsFile(words[0], plan);
    PlanSnapshot(words[0], plan);
    Status status = supervisor::Supervise(std::move(plan), kLifelineFd);
    python.KeepBytecode();
    return status;
  }
  const Strings arguments(words.begin() + 2, words.end());
  if (mode == "tunnel") return RunTunnel(words[2]);
  if (mode == "tied") return remote::ExecTiedToParent(arguments);
  if (mode == "packages") return ExecWithPackages(arguments);
  if (mode == "task-python") return ExecInTaskPython(arguments);
  if (mode == "snapshot") return ExecWithSnapshot(arguments);
  if (mode == "versions") return ExecAfterListingVersions(arguments);
  if (mode == "disposable-python") return ExecInDisposablePython(arguments);
  return InvalidArgument("Unknown mode {}.", Quoted(mode));
}

StatusOr<int> Dispatch(const Strings& words) {
  if (words.size() < 3) return InvalidArgument("This program is started by shunter itself.");
  if (words[1] == "agent" || words[1] == "remote") {
    ASSIGN_OR_RETURN(const AgentArguments arguments,
                     ParseAgentArguments({words.begin() + 2, words.end()}));
    return words[1] == "agent" ? RunAgent(arguments) : remote::RunRemoteAgent(arguments);
  }
  if (words[1] == "terminal") return supervisor::RunOnTerminal({words.begin() + 2, words.end()});
  if (words[1] == "serve") return serving::Serve({words.begin() + 2, words.end()});
  RETURN_IF_ERROR(RunMode(words));
  return 0;
}

}  // namespace
}  // namespace shunter::node

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  // A static program cannot safely load the machine's other name services.
  __nss_configure_lookup("hosts", "files dns");
  const shunter::StatusOr<int> code = shunter::node::Dispatch({argv, argv + argc});
  if (!code.ok()) std::fprintf(stderr, "shunter: %s\n", shunter::MessageOf(code.status()).c_str());
  // The relay's threads are still running, so static objects must not be destroyed.
  std::_Exit(code.value_or(1));
}
