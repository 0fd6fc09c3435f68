// shunter-echo: a bare TCP echo on one thread, the benchmark's measure of what TCP alone costs.
// Usage: shunter-echo ADDRESS:PORT BUFFER_BYTES

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "reduce/error.h"
#include "reduce/sockets.h"

namespace shunter::reduce {
namespace {

[[noreturn]] void Echo(const Fd& listener, std::span<char> buffer) {
  const int epoll = epoll_create1(EPOLL_CLOEXEC);
  const auto watch = [&](int fd) {
    epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
  };
  watch(listener.Get());
  std::array<epoll_event, 64> events{};
  while (true) {
    const int ready = epoll_wait(epoll, events.data(), events.size(), -1);
    for (const epoll_event& event : std::span(events.data(), std::max(ready, 0))) {
      const int fd = event.data.fd;
      if (fd == listener.Get()) {
        const int connection = AcceptIfAny(fd).Release();
        // Blocking, so that a send always takes the whole buffer.
        fcntl(connection, F_SETFL, 0);
        watch(connection);
      } else if (const ssize_t count = recv(fd, buffer.data(), buffer.size(), 0); count > 0) {
        send(fd, buffer.data(), count, MSG_NOSIGNAL);
      } else {
        close(fd);
      }
    }
  }
}

}  // namespace
}  // namespace shunter::reduce

int main(int argc, char** argv) try {
  namespace reduce = shunter::reduce;
  const int64_t bytes = argc == 3 ? shunter::ParseInt(argv[2]).value_or(0) : 0;
  if (bytes <= 0) throw reduce::Invalid("usage: shunter-echo ADDRESS:PORT BUFFER_BYTES");
  // Aligned: at malloc's offset of 16 bytes, the kernel's copy is several times slower on AMD.
  const std::span buffer(static_cast<char*>(std::aligned_alloc(4096, bytes)), bytes);
  reduce::Echo(reduce::Listen(reduce::ParseEndpoint(argv[1], "The address")), buffer);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
