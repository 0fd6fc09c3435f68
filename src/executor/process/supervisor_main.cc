// shunter-supervisor: the small static program behind every job. The service carries a copy and
// unpacks it into the state folder; users never run it.

#include <nss.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/file.h"
#include "executor/process/keeper.h"
#include "executor/process/python_environment.h"
#include "supervisor/supervisor.h"

namespace shunter::executor {
namespace {

Status Dispatch(const Strings& words) {
  if (words.size() < 3) return InvalidArgument("This program is started by shunter itself.");
  const std::string& mode = words[1];
  if (mode == "attempt") {
    // A static program cannot safely load the machine's other name services.
    __nss_configure_lookup("hosts", "files dns");
    return KeepAttempt(words[0], AttemptFolder(words[2]));
  }
  if (mode == "replica") {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(words[2]));
    ASSIGN_OR_RETURN(const supervisor::ReplicaPlan plan, supervisor::ParsePlan(text));
    return supervisor::Supervise(plan, kLifelineFd);
  }
  const Strings arguments(words.begin() + 2, words.end());
  if (mode == "packages") return ExecWithPackages(arguments);
  if (mode == "disposable-python") return ExecInDisposablePython(arguments);
  return InvalidArgument("Unknown mode {}.", Quoted(mode));
}

}  // namespace
}  // namespace shunter::executor

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  const shunter::Status status = shunter::executor::Dispatch({argv, argv + argc});
  if (!status.ok()) std::fprintf(stderr, "shunter: %s\n", shunter::MessageOf(status).c_str());
  // The relay's threads are still running, so static objects must not be destroyed.
  std::_Exit(status.ok() ? 0 : 1);
}
