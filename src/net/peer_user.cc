#include "net/peer_user.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"

namespace shunter {
namespace {

// Looks a socket up in one of the kernel's tables, by its two addresses as the table prints them.
std::optional<uid_t> OwnerIn(const std::string& table, const std::string& addresses) {
  const std::string rows = ReadFile(table).value_or("");
  Strings fields = Split(Cut(Cut(rows, addresses).second, "\n").first, ' ');
  std::erase(fields, "");
  // The fields are the state, queues, timer, retransmits, user, timeout and inode. A socket that
  // has been closed has no inode, and may be shown as root's.
  if (fields.size() < 7 || fields[6] == "0") return std::nullopt;
  return ParseInt(fields[4]);
}

}  // namespace

std::optional<uid_t> PeerUser(int socket) {
  sockaddr_in own{};
  sockaddr_in peer{};
  socklen_t own_size = sizeof own;
  socklen_t peer_size = sizeof peer;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&own), &own_size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &peer_size) != 0 ||
      own.sin_family != AF_INET) {
    return std::nullopt;
  }
  const auto addresses = [&](std::string_view prefix) {
    return Format(": {0}{1:08X}:{2:04X} {0}{3:08X}:{4:04X} ", prefix, peer.sin_addr.s_addr,
                  ntohs(peer.sin_port), own.sin_addr.s_addr, ntohs(own.sin_port));
  };
  // Some clients, such as Java, reach an IPv4 address from an IPv6 socket.
  const std::string mapped = Format("{:024X}", htonl(0xFFFF));
  // A table that changes while it is read can miss a row.
  for (int tries = 0; tries < 3; ++tries) {
    if (const auto user = OwnerIn("/proc/self/net/tcp", addresses(""))) return user;
    if (const auto user = OwnerIn("/proc/self/net/tcp6", addresses(mapped))) return user;
  }
  return std::nullopt;
}

bool IsInPrivateNetwork(int socket) {
  // Only a process that may manage the socket's network is told which it is.
  const Fd network(ioctl(socket, SIOCGSKNS));
  struct stat theirs{};
  struct stat ours{};
  return network.IsOpen() && fstat(network.Get(), &theirs) == 0 &&
         stat("/proc/self/ns/net", &ours) == 0 && theirs.st_ino != ours.st_ino;
}

}  // namespace shunter
