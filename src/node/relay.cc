#include "node/relay.h"

#include <unistd.h>

#include <algorithm>
#include <array>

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

// Told of a Kubernetes cluster, Google's logging client prints each entry at once. Otherwise it
// sends them from a thread, which drops the last ones at exit. No other question has an answer.
Status AnswerMetadataRequest(int client) {
  std::string head;
  for (std::array<char, 1024> buffer{}; !Contains(head, "\r\n\r\n") && head.size() < 8192;) {
    ASSIGN_OR_RETURN(const size_t count, ReadSome(client, buffer));
    if (count == 0) break;
    head.append(buffer.data(), count);
  }
  if (!head.starts_with("GET /computeMetadata/v1/instance/attributes/cluster-name ")) {
    RefuseConnection(client, 404, "There is no such metadata.");
    return OkStatus();
  }
  return WriteAll(client,
                  "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 7\r\n\r\nshunter");
}

Status Relay(int client, const Dialer& dial, const std::string& upstream_proxy) {
  std::optional<Endpoint> target;
  if (PeerStartsWith(client, "CONNECT ")) {
    ASSIGN_OR_RETURN(target, ReadConnectRequest(client));
    if (!IsGoogleApiHost(target->host)) {
      MayUseTunnel(client) ? TunnelTo(client, *target, upstream_proxy) : RefuseStranger(client);
      return OkStatus();
    }
  } else if (PeerStartsWith(client, "GET /computeMeta")) {
    return AnswerMetadataRequest(client);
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
