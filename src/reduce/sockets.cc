#include "reduce/sockets.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>

#include <algorithm>

#include "reduce/error.h"

namespace shunter::reduce {
namespace {

// TCP_RTO_MIN_US, which Debian 12's headers lack.
constexpr int kLeastRetransmitDelayOption = 45;

Fd SocketOf(SocketResult result) {
  if (!result.socket.IsOpen()) throw Failed("{}", result.failure);
  return std::move(result.socket);
}

// Buffer sizes are left alone, since setting one ends the kernel's tuning of it.
Fd Tuned(Fd socket) {
  if (!socket.IsOpen()) return socket;
  SetSocketOption(socket.Get(), IPPROTO_TCP, TCP_NODELAY);
  // A window of a few packets has no later ones to reveal a loss, and all ranks wait for its timer,
  // which is otherwise 200 ms. Kernels before 6.15 refuse this. On a long path it would only make
  // a short pause end in slow start.
  if (LeastRoundTrip(socket.Get()) <= kLongRoundTrip)
    SetSocketOption(socket.Get(), IPPROTO_TCP, kLeastRetransmitDelayOption, 20'000);
  // A reducer lets go of a machine that has vanished after about two minutes.
  SetSocketOption(socket.Get(), IPPROTO_TCP, TCP_KEEPIDLE, 30);
  SetSocketOption(socket.Get(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
  return socket;
}

tcp_info InfoOf(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info;
}

}  // namespace

Endpoint ParseEndpoint(std::string_view text, std::string_view what) {
  if (const std::optional<Endpoint> endpoint = Endpoint::Parse(text)) return *endpoint;
  throw Invalid("{} has {}. Write HOST:PORT, such as 10.0.0.7:2222 or [fd00::7]:2222.", what,
                Quoted(text));
}

Fd Listen(const Endpoint& endpoint) { return SocketOf(TryListen(endpoint)); }

Fd AcceptIfAny(int listener) {
  return Tuned(Fd(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
}

Fd Connect(const Endpoint& endpoint, Nanos deadline) {
  return Tuned(SocketOf(TryConnect(endpoint, std::max<Nanos>(deadline - SteadyNanos(), 1))));
}

Fd StartConnecting(const Endpoint& endpoint) { return Tuned(SocketOf(TryConnect(endpoint, 0))); }

Nanos LeastRoundTrip(int socket) {
  const uint32_t microseconds = InfoOf(socket).tcpi_min_rtt;
  return microseconds == UINT32_MAX ? 0 : microseconds * kMicrosecond;
}

// A packet that this machine's own queue drops is never retransmitted, but it does lower the
// threshold of slow start, which is huge until it is first set.
bool LossWatch::SawLoss(int socket) {
  constexpr uint32_t kUnset = INT32_MAX;
  const tcp_info info = InfoOf(socket);
  const uint32_t threshold = std::exchange(threshold_, info.tcpi_snd_ssthresh);
  return std::exchange(retransmissions_, info.tcpi_total_retrans) != info.tcpi_total_retrans ||
         (threshold != kUnset && threshold_ < threshold);
}

bool AwaitReadable(int socket, Nanos deadline) { return AwaitSocket(socket, POLLIN, deadline); }

bool ReceiveExactly(int socket, void* to, size_t bytes, Nanos deadline) {
  for (size_t done = 0; done < bytes;) {
    if (!AwaitReadable(socket, deadline)) return false;
    const ssize_t count = recv(socket, static_cast<char*>(to) + done, bytes - done, 0);
    if (count == 0 || (count < 0 && errno != EAGAIN)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

bool SendExactly(int socket, std::string_view bytes, Nanos deadline) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && (errno != EAGAIN || !AwaitSocket(socket, POLLOUT, deadline))) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

}  // namespace shunter::reduce
