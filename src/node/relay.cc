#include "node/relay.h"

#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "net/acceptor.h"
#include "net/peer_user.h"
#include "net/socket.h"
#include "net/tunnel.h"
#include "node/supervisor/descendants.h"

namespace shunter::node {
namespace {

constexpr size_t kMaxConnections = 4096;
// A replica sits out a restart of the service instead of seeing an error.
constexpr Nanos kServiceWait = kMinute;

StatusOr<Fd> ReachService(const Dialer& dial) {
  const Nanos deadline = NowNanos() + kServiceWait;
  while (true) {
    StatusOr<Fd> service = dial();
    if (service.ok()) return service;
    if (NowNanos() > deadline) {
      return Unavailable("The service is not running, or is out of reach. {}",
                         MessageOf(service.status()));
    }
    SleepFor(50 * kMillisecond);
  }
}

bool RunsAs(pid_t process, uid_t user) {
  const std::string status = ReadFile(Format("/proc/{}/status", process)).value_or("");
  const Strings ids = Split(Cut(Cut(status, "\nUid:").second, "\n").first, '\t');
  return std::ranges::count(ids, std::to_string(user)) > 0;
}

// In a container a job may take on another user's id, as apt does to download.
bool MayUseTunnel(int client) {
  if (IsInPrivateNetwork(client)) return true;
  const std::optional<uid_t> user = PeerUser(client);
  if (!user) return false;
  return *user == geteuid() || std::ranges::any_of(supervisor::Descendants(), [&](pid_t process) {
    return RunsAs(process, *user);
  });
}

Status Relay(int client, const Dialer& dial, const std::string& upstream_proxy) {
  std::optional<Endpoint> target;
  if (PeerStartsWith(client, "CONNECT ")) {
    ASSIGN_OR_RETURN(target, ReadConnectRequest(client));
    if (!IsGoogleApiHost(target->host)) {
      MayUseTunnel(client) ? TunnelTo(client, *target, upstream_proxy) : RefuseStranger(client);
      return OkStatus();
    }
  }
  ASSIGN_OR_RETURN(const Fd service, ReachService(dial));
  if (target) {
    RETURN_IF_ERROR(RequestTunnel(service.Get(), *target));
    RETURN_IF_ERROR(AcceptConnectRequest(client));
  }
  CopyBothWays(client, service.Get());
  return OkStatus();
}

}  // namespace

void StartRelay(std::vector<Fd> listeners, const Dialer& dial, const std::string& upstream_proxy) {
  AcceptInBackground(std::move(listeners), kMaxConnections, [=](Fd client) {
    const Status status = Relay(client.Get(), dial, upstream_proxy);
    if (!status.ok()) RefuseConnection(client.Get(), 503, MessageOf(status));
  });
}

}  // namespace shunter::node
