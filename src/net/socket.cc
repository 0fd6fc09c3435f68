#include "net/socket.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <memory>

#include "base/short_path.h"

namespace shunter {
namespace {

template <typename Address>
sockaddr* Generic(Address& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

void Enable(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

// A socket's path holds only 107 bytes, so it is named through a descriptor of its folder.
struct PathAddress {
  Fd folder;
  sockaddr_un address{.sun_family = AF_UNIX};
};

StatusOr<PathAddress> AddressOf(const std::string& path) {
  PathAddress result;
  ASSIGN_OR_RETURN(result.folder, Open(ParentOf(path), O_PATH | O_DIRECTORY));
  Format("{}/{}", PathThrough(result.folder), BaseName(path))
      .copy(result.address.sun_path, sizeof result.address.sun_path - 1);
  return result;
}

// One direction of CopyBothWays. It never blocks, so a full peer cannot stall the other direction.
class Direction {
 public:
  Direction(int from, int to) : from_(from), to_(to) {}

  bool Ended() const { return ended_; }

  pollfd Waiting() const {
    if (ended_) return {.fd = -1};
    return unsent_.empty() ? pollfd{.fd = from_, .events = POLLIN}
                           : pollfd{.fd = to_, .events = POLLOUT};
  }

  void Advance() {
    if (unsent_.empty()) {
      const ssize_t count = recv(from_, buffer_->data(), buffer_->size(), MSG_DONTWAIT);
      if (count <= 0) return EndUnlessBusy(count);
      unsent_ = {buffer_->data(), static_cast<size_t>(count)};
    }
    const ssize_t count = send(to_, unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) return EndUnlessBusy(count);
    unsent_.remove_prefix(count);
  }

 private:
  using Buffer = std::array<char, size_t{128} << 10U>;

  void EndUnlessBusy(ssize_t count) {
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    shutdown(to_, SHUT_WR);
    ended_ = true;
  }

  int from_;
  int to_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::string_view unsent_;
  bool ended_ = false;
};

}  // namespace

std::string OwnHostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size());
  return name.data();
}

StatusOr<Fd> ListenOnLoopback(int port) {
  Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  Enable(listener.Get(), SOL_SOCKET, SO_REUSEADDR);
  sockaddr_in address{.sin_family = AF_INET,
                      .sin_port = htons(static_cast<uint16_t>(port)),
                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (bind(listener.Get(), Generic(address), sizeof address) != 0 ||
      listen(listener.Get(), SOMAXCONN) != 0) {
    return SystemError("Cannot listen on 127.0.0.1:{}", port);
  }
  return listener;
}

int LocalPort(const Fd& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(socket.Get(), Generic(address), &size);
  return ntohs(address.sin_port);
}

StatusOr<Fd> ConnectTcp(const std::string& host, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return Unavailable("Cannot find the host {}: {}.", Quoted(host), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Fd connection(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    SetStallLimit(connection.Get(), 15 * kSecond);
    if (connect(connection.Get(), address->ai_addr, address->ai_addrlen) != 0) continue;
    SetStallLimit(connection.Get(), 0);
    Enable(connection.Get(), IPPROTO_TCP, TCP_NODELAY);
    Enable(connection.Get(), SOL_SOCKET, SO_KEEPALIVE);
    return connection;
  }
  if (errno == EINPROGRESS) errno = ETIMEDOUT;
  return SystemError("Cannot connect to {}:{}", host, port);
}

StatusOr<Fd> ListenOnPath(const std::string& path) {
  ASSIGN_OR_RETURN(PathAddress place, AddressOf(path));
  unlink(path.c_str());
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.Get(), Generic(place.address), sizeof place.address) != 0 ||
      listen(listener.Get(), SOMAXCONN) != 0) {
    return SystemError("Cannot listen on {}", path);
  }
  return listener;
}

StatusOr<Fd> ConnectToPath(const std::string& path) {
  ASSIGN_OR_RETURN(PathAddress place, AddressOf(path));
  Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(connection.Get(), Generic(place.address), sizeof place.address) != 0) {
    return SystemError("Cannot connect to {}", path);
  }
  return connection;
}

StatusOr<Fd> Accept(int listener) {
  Fd connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection.IsOpen()) return SystemError("Cannot accept a connection");
  Enable(connection.Get(), IPPROTO_TCP, TCP_NODELAY);
  return connection;
}

void SetStallLimit(int socket, Nanos limit) {
  const timeval time{.tv_sec = limit / kSecond, .tv_usec = limit % kSecond / kMicrosecond};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time);
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time);
}

void CopyBothWays(int a, int b) {
  Direction forth(a, b);
  Direction back(b, a);
  while (!forth.Ended() || !back.Ended()) {
    std::array<pollfd, 2> waiting = {forth.Waiting(), back.Waiting()};
    if (TEMP_FAILURE_RETRY(poll(waiting.data(), waiting.size(), -1)) < 0) return;
    if (waiting[0].revents != 0) forth.Advance();
    if (waiting[1].revents != 0) back.Advance();
  }
}

}  // namespace shunter
