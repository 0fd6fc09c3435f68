#include "cli/commands/replica_proxy.h"

#include <unistd.h>

#include "cli/terminal.h"
#include "cli/views/remote_terminal.h"
#include "net/acceptor.h"
#include "net/peer_user.h"
#include "net/socket.h"
#include "net/tunnel.h"
#include "node/profiler_ports.h"

namespace shunter::cli {
namespace {

// A capture has a connection to each replica that it names.
constexpr size_t kMaxTunnels = 256;

Status ServeTunnel(const CommonFlags& flags, const std::string& job, int client) {
  ASSIGN_OR_RETURN(const Endpoint target, ReadConnectRequest(client));
  if (PeerUser(client) != geteuid()) {
    RefuseStranger(client);
  } else if (!target.host.starts_with("workerpool")) {
    TunnelTo(client, target, "");
  } else {
    return JoinToRemoteCommand(
        flags,
        {{"job", job}, {"replica", target.host}, {"command", node::TunnelCommand(target.port)}},
        client);
  }
  return OkStatus();
}

}  // namespace

StatusOr<StringMap> StartReplicaProxy(const CommonFlags& flags, const std::string& job) {
  std::vector<Fd> listeners;
  ASSIGN_OR_RETURN(listeners.emplace_back(), ListenOnLoopback(0));
  const std::string address = LocalEndpoint(listeners[0].Get()).Text();
  AcceptInBackground(std::move(listeners), kMaxTunnels, [flags, job](Fd client) {
    if (const Status served = ServeTunnel(flags, job, client.Get()); !served.ok())
      Warning(Format("Cannot reach the replica: {}", MessageOf(served)));
  });
  // TensorBoard also reaches its own data server by gRPC.
  return StringMap{{"grpc_proxy", "http://" + address}, {"no_grpc_proxy", "localhost,127.0.0.1"}};
}

}  // namespace shunter::cli
