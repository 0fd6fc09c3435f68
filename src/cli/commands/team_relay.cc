#include "cli/commands/team_relay.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/process.h"
#include "base/syscalls.h"
#include "net/socket.h"
#include "node/relay.h"

namespace shunter::cli {
namespace {

// It holds nothing of the caller's open, or `$(shunter env)` would wait for it.
[[noreturn]] void RunRelay(Fd listener, Fd user, const Endpoint& service,
                           const std::string& upstream_proxy) {
  constexpr int kListenerFd = 3;
  constexpr int kUserFd = 4;
  const bool has_user = user.IsOpen();
  const int null = open("/dev/null", O_RDWR);
  const int moved_listener = fcntl(listener.Release(), F_DUPFD, kUserFd + 1);
  const int moved_user = fcntl(has_user ? user.Release() : null, F_DUPFD, kUserFd + 1);
  for (const int standard : {0, 1, 2}) dup2(null, standard);
  dup2(moved_listener, kListenerFd);
  dup2(moved_user, kUserFd);
  CloseFrom(kUserFd + 1);
  if (setsid() < 0 || chdir("/") != 0) _exit(1);

  std::vector<Fd> listeners;
  listeners.emplace_back(kListenerFd);
  node::StartRelay(std::move(listeners), [service] { return ConnectTcp(service); }, upstream_proxy);
  // In a container the session's leader may be out of sight, and the container's end is then its.
  WaitUntilReadable(has_user ? kUserFd : -1, kNever);
  _exit(0);
}

}  // namespace

StatusOr<std::string> StartTeamRelay(const std::string& service_url,
                                     const std::string& upstream_proxy, pid_t user) {
  const Endpoint service = Url::Parse(service_url, "https").value_or(Url()).endpoint;
  ASSIGN_OR_RETURN(Fd listener, ListenOnLoopback(0));
  std::string address = LocalEndpoint(listener.Get()).Text();
  Fd watched = OpenPidFd(user).value_or(Fd());
  const pid_t child = fork();
  if (child < 0) return SystemError("Cannot start a relay");
  if (child == 0) {
    // Twice, so that it is no child of the command that `exec` goes on to run.
    if (fork() != 0) _exit(0);
    RunRelay(std::move(listener), std::move(watched), service, upstream_proxy);
  }
  WaitForExit(child);
  return address;
}

}  // namespace shunter::cli
