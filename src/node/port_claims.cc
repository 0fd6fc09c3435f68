#include "node/port_claims.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/crypto.h"
#include "net/socket.h"

namespace shunter::node {

Fd TryToClaimPort(int port) {
  sockaddr_un name{.sun_family = AF_UNIX};
  Format("shunter-port-{}", port).copy(name.sun_path + 1, sizeof name.sun_path - 1);
  Fd claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(claim.Get(), reinterpret_cast<sockaddr*>(&name), sizeof name) != 0 ||
      !ListenOnLoopback(port).ok())
    claim.Close();
  return claim;
}

StatusOr<ClaimedPort> ClaimAnyPort() {
  // Below the kernel's range for outgoing connections, which could otherwise take a port in the
  // seconds before the replica binds it.
  constexpr int kFirstPort = 20000;
  constexpr int kPorts = 10000;
  for (int tries = 0; tries < 1000; ++tries) {
    const int port = kFirstPort + static_cast<int>(RandomNumber() % kPorts);
    if (Fd claim = TryToClaimPort(port); claim.IsOpen())
      return ClaimedPort{.number = port, .claim = std::move(claim)};
  }
  return Unavailable("There is no free port for a replica.");
}

}  // namespace shunter::node
