#include "executor/relay.h"

#include "base/acceptor.h"
#include "base/clock.h"
#include "base/socket.h"
#include "base/tunnel.h"

namespace shunter::executor {
namespace {

constexpr size_t kMostConnections = 4096;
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

Status Relay(int client, const Dialer& dial, const std::string& upstream_proxy) {
  std::optional<TunnelTarget> target;
  if (PeerStartsWith(client, "CONNECT ")) {
    ASSIGN_OR_RETURN(target, ReadConnectRequest(client));
    if (!IsGoogleApiHost(target->host)) {
      TunnelTo(client, *target, upstream_proxy);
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
  AcceptInBackground(std::move(listeners), kMostConnections, [=](Fd client) {
    const Status status = Relay(client.Get(), dial, upstream_proxy);
    if (!status.ok()) RefuseConnection(client.Get(), 503, MessageOf(status));
  });
}

}  // namespace shunter::executor
