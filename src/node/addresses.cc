#include "node/addresses.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/crypto.h"
#include "net/socket.h"

namespace shunter::node {
namespace {

// Below the kernel's range for outgoing connections, which could otherwise take a port in the
// seconds before the replica binds it.
constexpr int kFirstPort = 20000;
constexpr int kPorts = 10000;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

// "" for loopback, and for any family but IPv4.
std::string TextOf(const sockaddr* address) {
  if (address == nullptr || address->sa_family != AF_INET) return "";
  std::array<char, INET_ADDRSTRLEN> text{};
  inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, text.data(),
            text.size());
  return std::string_view(text.data()).starts_with("127.") ? "" : text.data();
}

Strings InterfaceAddresses() {
  Strings addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return addresses;
  for (const ifaddrs* link = first; link != nullptr; link = link->ifa_next) {
    std::string text = TextOf(link->ifa_addr);
    if (!text.empty() && (link->ifa_flags & IFF_UP) != 0) addresses.push_back(std::move(text));
  }
  freeifaddrs(first);
  return addresses;
}

}  // namespace

// The port itself must stay free for the replica, so jobs claim a name made from it instead. That
// holds across services and users, and ends with the process.
StatusOr<int> ReservePort(std::vector<Fd>& reservations) {
  for (int tries = 0; tries < 1000; ++tries) {
    const int port = kFirstPort + static_cast<int>(RandomNumber() % kPorts);
    sockaddr_un name{.sun_family = AF_UNIX};
    Format("shunter-port-{}", port).copy(name.sun_path + 1, sizeof name.sun_path - 1);
    Fd claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (bind(claim.Get(), reinterpret_cast<sockaddr*>(&name), sizeof name) == 0 &&
        ListenOnLoopback(port).ok()) {
      reservations.push_back(std::move(claim));
      return port;
    }
  }
  return Unavailable("There is no free port for a replica.");
}

std::string OwnAddress() {
  const Strings own = InterfaceAddresses();
  if (own.size() < 2) return own.empty() ? "127.0.0.1" : own.front();
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(OwnHostName().c_str(), nullptr, &hints, &found) != 0) return own.front();
  const Addresses named(found, freeaddrinfo);
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    if (std::ranges::count(own, TextOf(address->ai_addr)) > 0) return TextOf(address->ai_addr);
  }
  return own.front();
}

std::string HostsLines(const std::string& address, const std::string& name) {
  // PyTorch looks its peers up in the second form, and warns if that fails.
  return Format("{0} {1}\n::ffff:{0} {1}-mapped\n", address, name);
}

StatusOr<Fd> ListenOn(const std::string& host, int port) {
  const std::string name = host.empty() ? "0.0.0.0" : host;
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &found))
    return InvalidArgument("Cannot listen on {}: {}.", Quoted(name), gai_strerror(error));
  const Addresses address(found, freeaddrinfo);
  Fd listener(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(listener.Get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // Connections inherit this, and a laptop may leave the network without a word.
  setsockopt(listener.Get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  if (bind(listener.Get(), address->ai_addr, address->ai_addrlen) != 0 ||
      listen(listener.Get(), SOMAXCONN) != 0) {
    return SystemError("Cannot listen on {}:{}", name, port);
  }
  return listener;
}

}  // namespace shunter::node
