#include "reduce/net.h"

#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <memory>

#include "reduce/error.h"
#include "reduce/loop.h"

namespace shunter::reduce {
namespace {

constexpr int kMaxPort = 65535;
// TCP_RTO_MIN_US, which Debian 12's headers lack.
constexpr int kLeastRetransmitDelayOption = 45;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses Resolve(const Endpoint& endpoint) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  const std::string host = endpoint.host.empty() ? "0.0.0.0" : endpoint.host;
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found)) {
    throw Failed("Cannot find the host {}: {}.", Quoted(host), gai_strerror(error));
  }
  return {found, freeaddrinfo};
}

void SetOption(const Fd& socket, int level, int option, int value) {
  setsockopt(socket.Get(), level, option, &value, sizeof value);
}

// Buffer sizes are left alone, since setting one ends the kernel's tuning of it.
Fd Tuned(Fd socket) {
  if (!socket.IsOpen()) return socket;
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // A window of a few packets has no later ones to reveal a loss, and all ranks wait for its timer,
  // which is otherwise 200 ms. Kernels before 6.15 refuse this.
  SetOption(socket, IPPROTO_TCP, kLeastRetransmitDelayOption, 20'000);
  // A reducer lets go of a machine that has vanished after about two minutes.
  SetOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  SetOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  return socket;
}

Fd SocketFor(const addrinfo& address) {
  return Fd(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

Fd StartConnecting(const addrinfo& address) {
  Fd connection = Tuned(SocketFor(address));
  if (!connection.IsOpen()) return connection;
  const bool started =
      connect(connection.Get(), address.ai_addr, address.ai_addrlen) == 0 || errno == EINPROGRESS;
  return started ? std::move(connection) : Fd();
}

bool Await(int socket, int16_t events, Nanos deadline) {
  pollfd waiting{.fd = socket, .events = events};
  while (true) {
    const Nanos left = std::clamp<Nanos>(deadline - SteadyNanos(), 0, kMinute);
    if (poll(&waiting, 1, static_cast<int>((left + kMillisecond - 1) / kMillisecond)) > 0)
      return true;
    if (left == 0) return false;
  }
}

tcp_info InfoOf(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info;
}

Endpoint Numeric(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  return {.host = host.data(), .port = static_cast<int>(ParseInt(port.data()).value_or(0))};
}

Endpoint EndpointBy(int (*ask)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  return ask(socket, address, &size) == 0 ? Numeric(address, size) : Endpoint();
}

}  // namespace

Endpoint Endpoint::Parse(std::string_view text, std::string_view what) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const int64_t number = IsDigits(port) ? ParseInt(port).value_or(-1) : -1;
  if (number < 0 || number > kMaxPort ||
      host.find_first_of(bracketed ? " /[]" : " /[]:;\"'") != std::string_view::npos) {
    throw Invalid("{} has {}. Write HOST:PORT, such as 10.0.0.7:2222 or [fd00::7]:2222.", what,
                  Quoted(text));
  }
  return {.host = std::string(host), .port = static_cast<int>(number)};
}

std::string Endpoint::Text() const {
  return Contains(host, ":") ? Format("[{}]:{}", host, port) : Format("{}:{}", host, port);
}

bool IsLoopback(const Endpoint& endpoint) {
  const Addresses addresses = Resolve(endpoint);
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    const std::string host = Numeric(address->ai_addr, address->ai_addrlen).host;
    if (host != "::1" && !host.starts_with("127.") && !host.starts_with("::ffff:127."))
      return false;
  }
  return true;
}

Fd Listen(const Endpoint& endpoint) {
  const Addresses addresses = Resolve(endpoint);
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Fd listener = SocketFor(*address);
    if (!listener.IsOpen()) continue;
    SetOption(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(listener.Get(), address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener.Get(), SOMAXCONN) == 0) {
      return listener;
    }
  }
  throw FailedCall("Cannot listen on {}", endpoint.Text());
}

Fd AcceptIfAny(int listener) {
  return Tuned(Fd(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
}

Fd Connect(const Endpoint& endpoint, Nanos deadline) {
  const Addresses addresses = Resolve(endpoint);
  int error = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Fd connection = StartConnecting(*address);
    error = connection.IsOpen() ? ETIMEDOUT : errno;
    if (!connection.IsOpen() || !Await(connection.Get(), POLLOUT, deadline)) continue;
    socklen_t size = sizeof error;
    getsockopt(connection.Get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) continue;
    // TCP lets a socket connect to itself when nothing listens on a local port.
    if (LocalEndpoint(connection.Get()) != RemoteEndpoint(connection.Get())) return connection;
    error = ECONNREFUSED;
  }
  errno = error;
  throw FailedCall("Cannot connect to {}", endpoint.Text());
}

Fd StartConnecting(const Endpoint& endpoint) {
  Fd connection = StartConnecting(*Resolve(endpoint));
  if (!connection.IsOpen()) throw FailedCall("Cannot connect to {}", endpoint.Text());
  return connection;
}

Endpoint LocalEndpoint(int socket) { return EndpointBy(getsockname, socket); }

Endpoint RemoteEndpoint(int socket) { return EndpointBy(getpeername, socket); }

// Connecting a datagram socket chooses a route, and sends nothing.
std::string LocalAddressToward(const Endpoint& endpoint) {
  try {
    const Addresses address = Resolve(endpoint);
    const Fd probe(socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (connect(probe.Get(), address->ai_addr, address->ai_addrlen) != 0) return "";
    return LocalEndpoint(probe.Get()).host;
  } catch (const Error&) {
    return "";
  }
}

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

bool AwaitReadable(int socket, Nanos deadline) { return Await(socket, POLLIN, deadline); }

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
    if (count < 0 && (errno != EAGAIN || !Await(socket, POLLOUT, deadline))) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

}  // namespace shunter::reduce
