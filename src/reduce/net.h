#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/file.h"

// TCP sockets. None of them blocks; a deadline is a time of SteadyNanos().
namespace shunter::reduce {

struct Endpoint {
  std::string host;
  int port = 0;

  // "HOST:PORT" or "[IPV6]:PORT". `what` names the text's source in the error.
  static Endpoint Parse(std::string_view text, std::string_view what);
  std::string Text() const;
  bool operator==(const Endpoint&) const = default;
};

// Whether every address of the host is one that only this machine can reach.
bool IsLoopback(const Endpoint& endpoint);

// An empty host means every IPv4 address, and port 0 any free one.
Fd Listen(const Endpoint& endpoint);
// Not open if there was nothing to accept; errno then says why.
Fd AcceptIfAny(int listener);
// Tries each address of the host once.
Fd Connect(const Endpoint& endpoint, Nanos deadline);
// To a numeric address. The socket is writable once the outcome is known.
Fd StartConnecting(const Endpoint& endpoint);

Endpoint LocalEndpoint(int socket);
Endpoint RemoteEndpoint(int socket);
// The address that this machine would reach `endpoint` from; "" if it has no way there.
std::string LocalAddressToward(const Endpoint& endpoint);
// As the kernel has measured it; 0 if it has not.
Nanos LeastRoundTrip(int socket);

// Tells whether a connection's packets are being dropped, here or on the way.
class LossWatch {
 public:
  // Since the last call.
  bool SawLoss(int socket);

 private:
  uint32_t retransmissions_ = 0;
  uint32_t threshold_ = 0;
};

// False if the deadline came first.
bool AwaitReadable(int socket, Nanos deadline);
// False if the connection ended or the deadline came first.
bool ReceiveExactly(int socket, void* to, size_t bytes, Nanos deadline);
bool SendExactly(int socket, std::string_view bytes, Nanos deadline);

}  // namespace shunter::reduce
