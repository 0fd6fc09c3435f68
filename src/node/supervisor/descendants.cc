#include "node/supervisor/descendants.h"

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
    if (const std::optional<int64_t> pid = ParseInt(name))
      children.emplace(FactsOf(static_cast<pid_t>(*pid)).parent, *pid);
  }
  return children;
}

std::vector<pid_t> DescendantsIn(std::multimap<pid_t, pid_t> children) {
  std::vector<pid_t> found = {getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  return {found.begin() + 1, found.end()};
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

ProcessFacts FactsOf(pid_t process) {
  // "PID (NAME) STATE PARENT ...", where NAME may hold anything. The numbers are those of proc(5).
  const std::string stat = ReadFile(Format("/proc/{}/stat", process)).value_or("");
  const Strings fields = Split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  const auto field = [&](size_t number) {
    return number - 2 < fields.size() ? ParseInt(fields[number - 2]).value_or(0) : 0;
  };
  return {.parent = static_cast<pid_t>(field(4)),
          .ticks = field(14) + field(15) + field(16) + field(17),
          .resident_pages = field(24),
          .waits_for_disk = fields.size() > 1 && fields[1] == "D"};
}

int64_t NumberAfter(std::string_view report, std::string_view label) {
  const std::string_view rest = Cut(report, label).second;
  return ParseInt(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(0);
}

// The kernel's lists of children spare it from reading every process of the machine. They can miss
// one while others exit, so signals do not rely on them.
std::vector<pid_t> Descendants() {
  if (!Exists("/proc/thread-self/children")) return DescendantsIn(ChildrenByParent());
  std::vector<pid_t> found = {getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string threads = Format("/proc/{}/task", found[i]);
    for (const std::string& thread : ListFolder(threads).value_or(Strings())) {
      const std::string list = ReadFile(Format("{}/{}/children", threads, thread)).value_or("");
      for (const std::string& word : Split(list, ' ')) {
        if (const std::optional<int64_t> pid = ParseInt(word)) found.push_back(*pid);
      }
    }
  }
  return {found.begin() + 1, found.end()};
}

void SignalDescendants(int signal) {
  if (getpid() == 1) {
    kill(-1, signal);  // As the first process of a namespace, all the others are its descendants.
    return;
  }
  for (const pid_t process : DescendantsIn(ChildrenByParent())) kill(process, signal);
}

void KillDescendants() {
  for (Nanos pause = kMillisecond; HasLiveChildren(); pause = std::min(2 * pause, kSecond)) {
    SignalDescendants(SIGKILL);
    SleepFor(pause);
  }
}

}  // namespace shunter::supervisor
