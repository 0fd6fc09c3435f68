#include "supervisor/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <vector>

#include "base/clock.h"
#include "base/file.h"

namespace shunter::supervisor {
namespace {

std::multimap<pid_t, pid_t> ChildrenByParent() {
  std::multimap<pid_t, pid_t> children;
  for (const std::string& name : ListFolder("/proc").value_or(Strings())) {
    const std::optional<int64_t> pid = ParseInt(name);
    if (!pid) continue;
    // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
    const std::string stat = ReadFile(Format("/proc/{}/stat", name)).value_or("");
    const Strings fields = Split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (fields.size() > 2) children.emplace(ParseInt(fields[2]).value_or(0), *pid);
  }
  return children;
}

// Reaps the children that have exited, and says whether any remain.
bool HasLiveChildren() {
  while (true) {
    const pid_t pid = waitpid(-1, nullptr, WNOHANG);
    if (pid <= 0) return pid == 0;
  }
}

}  // namespace

void AdoptOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void SignalDescendants(int signal) {
  if (getpid() == 1) {
    kill(-1, signal);  // As the first process of a namespace, all the others are its descendants.
    return;
  }
  std::multimap<pid_t, pid_t> children = ChildrenByParent();
  std::vector<pid_t> parents = {getpid()};
  while (!parents.empty()) {
    const pid_t parent = parents.back();
    parents.pop_back();
    while (const auto child = children.extract(parent)) {
      kill(child.mapped(), signal);
      parents.push_back(child.mapped());
    }
  }
}

void KillDescendants() {
  for (Nanos pause = kMillisecond; HasLiveChildren(); pause = std::min(2 * pause, kSecond)) {
    SignalDescendants(SIGKILL);
    SleepFor(pause);
  }
}

}  // namespace shunter::supervisor
