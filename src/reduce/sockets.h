#pragma once

#include <sys/socket.h>

#include <string_view>

#include "net/tcp.h"

// The sockets of net/tcp.h, tuned for all-reduce, and with its exceptions. A deadline is a time of
// SteadyNanos().
namespace shunter::reduce {

// `what` names the text's source in the error.
Endpoint ParseEndpoint(std::string_view text, std::string_view what);

Fd Listen(const Endpoint& endpoint);
// Not open if there was nothing to accept; errno then says why.
Fd AcceptIfAny(int listener);
// Tries each address of the host once.
Fd Connect(const Endpoint& endpoint, Nanos deadline);
// To a numeric address. The socket is writable once the outcome is known.
Fd StartConnecting(const Endpoint& endpoint);

// From here on, most of what a connection has in flight is on the path and not in a queue.
inline constexpr Nanos kLongRoundTrip = 2 * kMillisecond;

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
