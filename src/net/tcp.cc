#include "net/tcp.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

namespace shunter {
namespace {

// Calls `use` with a new socket for each address of the host, until it returns 0 in place of an
// errno. That socket is the result.
SocketResult TryEachAddress(const Endpoint& endpoint, int type, std::string_view verb,
                            const std::function<int(int, const addrinfo&)>& use) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = type};
  const std::string host = endpoint.host.empty() ? "0.0.0.0" : endpoint.host;
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found))
    return {.failure = Format("Cannot find the host {}: {}.", Quoted(host), gai_strerror(error))};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Fd opened(socket(address->ai_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    error = opened.IsOpen() ? use(opened.Get(), *address) : errno;
    if (error == 0) return {.socket = std::move(opened)};
  }
  return {.failure = Format("Cannot {} {}: {}.", verb, endpoint.Text(),
                            std::generic_category().message(error)),
          .error_number = error};
}

Endpoint Numeric(const sockaddr* address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
      getnameinfo(address, sizeof(sockaddr_in6), host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return {};
  return {.host = host.data(), .port = static_cast<int>(ParseInt(port.data()).value_or(0))};
}

Endpoint EndpointBy(int (*ask)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  return ask(socket, address, &size) == 0 ? Numeric(address) : Endpoint();
}

}  // namespace

SocketResult TryListen(const Endpoint& endpoint) {
  return TryEachAddress(endpoint, SOCK_STREAM, "listen on", [](int socket, const addrinfo& at) {
    SetSocketOption(socket, SOL_SOCKET, SO_REUSEADDR);
    // Connections inherit this, and a laptop may leave the network without a word.
    SetSocketOption(socket, SOL_SOCKET, SO_KEEPALIVE);
    return bind(socket, at.ai_addr, at.ai_addrlen) == 0 && listen(socket, SOMAXCONN) == 0 ? 0
                                                                                          : errno;
  });
}

SocketResult TryConnect(const Endpoint& endpoint, Nanos patience) {
  return TryEachAddress(endpoint, SOCK_STREAM, "connect to", [&](int socket, const addrinfo& to) {
    SetSocketOption(socket, IPPROTO_TCP, TCP_NODELAY);
    SetSocketOption(socket, SOL_SOCKET, SO_KEEPALIVE);
    if (connect(socket, to.ai_addr, to.ai_addrlen) != 0 && errno != EINPROGRESS) return errno;
    if (patience == 0) return 0;
    if (!AwaitSocket(socket, POLLOUT, SteadyNanos() + patience)) return ETIMEDOUT;
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
    // TCP lets a socket connect to itself when nothing listens on a local port.
    return error == 0 && LocalEndpoint(socket) == RemoteEndpoint(socket) ? ECONNREFUSED : error;
  });
}

void SetSocketOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

bool AwaitSocket(int socket, int16_t events, Nanos deadline) {
  pollfd waiting{.fd = socket, .events = events};
  while (true) {
    const Nanos left = std::clamp<Nanos>(deadline - SteadyNanos(), 0, kMinute);
    if (poll(&waiting, 1, static_cast<int>((left + kMillisecond - 1) / kMillisecond)) > 0)
      return true;
    if (left == 0) return false;
  }
}

Endpoint LocalEndpoint(int socket) { return EndpointBy(getsockname, socket); }

Endpoint RemoteEndpoint(int socket) { return EndpointBy(getpeername, socket); }

Strings AddressesOf(const std::string& host) {
  Strings addresses;
  TryEachAddress({.host = host}, SOCK_STREAM, "list", [&](int, const addrinfo& address) {
    addresses.push_back(Numeric(address.ai_addr).host);
    return EAGAIN;
  });
  return addresses;
}

// Connecting a datagram socket chooses a route, and sends nothing.
std::string LocalAddressToward(const Endpoint& endpoint) {
  const auto route = [](int socket, const addrinfo& to) {
    return connect(socket, to.ai_addr, to.ai_addrlen) == 0 ? 0 : errno;
  };
  return LocalEndpoint(TryEachAddress(endpoint, SOCK_DGRAM, "reach", route).socket.Get()).host;
}

std::vector<Interface> Interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::string address = Numeric(entry->ifa_addr).host;
    // An address with a `%` means something only on its own link.
    if (address.empty() || Contains(address, "%") || (entry->ifa_flags & IFF_UP) == 0) continue;
    interfaces.push_back({.name = entry->ifa_name,
                          .address = address,
                          .is_running = (entry->ifa_flags & IFF_RUNNING) != 0});
  }
  std::ranges::stable_sort(interfaces, {}, [](const Interface& interface) {
    return std::pair(NamesLoopback(interface.address), Contains(interface.address, ":"));
  });
  return interfaces;
}

}  // namespace shunter
