#include "net/socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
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

StatusOr<Fd> Blocking(SocketResult result) {
  if (result.socket.IsOpen()) {
    fcntl(result.socket.Get(), F_SETFL, 0);
    return std::move(result.socket);
  }
  if (result.error_number == 0) return Unavailable("{}", result.failure);
  return Status(ErrorFromErrno(result.error_number, "").code(), result.failure);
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

std::string OwnAddress() {
  Strings own;
  for (const Interface& interface : Interfaces()) {
    if (!NamesLoopback(interface.address) && !Contains(interface.address, ":"))
      own.push_back(interface.address);
  }
  if (own.size() < 2) return own.empty() ? "127.0.0.1" : own.front();
  const Strings named = AddressesOf(OwnHostName());
  const auto found = std::ranges::find_first_of(named, own);
  return found == named.end() ? own.front() : *found;
}

StatusOr<Fd> ListenOn(const Endpoint& endpoint) { return Blocking(TryListen(endpoint)); }

StatusOr<Fd> ListenOnLoopback(int port) { return ListenOn({.host = "127.0.0.1", .port = port}); }

StatusOr<Fd> ConnectTcp(const Endpoint& endpoint) {
  return Blocking(TryConnect(endpoint, 15 * kSecond));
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
  SetSocketOption(connection.Get(), IPPROTO_TCP, TCP_NODELAY);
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
