#include "node/profiler_ports.h"

#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "base/process.h"
#include "net/socket.h"
#include "net/tunnel.h"
#include "node/gang.h"

namespace shunter::node {
namespace {

void CopyToEnd(int from, int to) {
  std::string buffer(size_t{256} << 10U, '\0');
  while (const size_t count = ReadSome(from, buffer).value_or(0)) {
    if (!WriteAll(to, {buffer.data(), count}).ok()) return;
  }
}

StatusOr<Fd> ConnectInReplica(const std::string& port) {
  const std::optional<Endpoint> endpoint = Endpoint::Parse("127.0.0.1:" + port);
  if (!endpoint) return InvalidArgument("{} is not a port.", Quoted(port));
  return ConnectTcp(*endpoint);
}

}  // namespace

std::string ProfilerPort::PlaceholderFor(std::string_view replica) const {
  return PortOf(Format("{} in {}", variable, replica));
}

// A shell is started by the supervisor, whose path differs with the engine.
Strings TunnelCommand(int port) { return {"/proc/self/exe", "tunnel", std::to_string(port)}; }

Status RunTunnel(const std::string& port) {
  StatusOr<Fd> server = NotFound("");
  if (ParseInt(port) == kTracePort.usual) server = ConnectInReplica(GetEnv(kTracePort.variable));
  if (!server.ok()) server = ConnectInReplica(port);
  if (!server.ok()) {
    RefuseConnection(STDOUT_FILENO, 502, "Nothing listens there.");
    return Unavailable(
        "No profiler listens on port {} of the replica. Give the job a `tensorboard`, and call "
        "cloud_profiler.init() in the trainer.",
        port);
  }
  RETURN_IF_ERROR(AcceptConnectRequest(STDOUT_FILENO));
  // The program ends when the server has, whatever this thread is doing.
  const int socket = server->Release();
  std::thread([socket] {
    CopyToEnd(STDIN_FILENO, socket);
    shutdown(socket, SHUT_WR);
  }).detach();
  CopyToEnd(socket, STDOUT_FILENO);
  return OkStatus();
}

}  // namespace shunter::node
