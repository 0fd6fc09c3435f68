#include "net/acceptor.h"

#include <poll.h>

#include <atomic>
#include <memory>
#include <system_error>
#include <thread>

#include "base/clock.h"
#include "net/socket.h"
#include "net/tunnel.h"

namespace shunter {
namespace {

struct Acceptor {
  std::vector<Fd> listeners;
  size_t limit = 0;
  std::function<void(Fd)> serve;
  std::atomic<size_t> open = 0;

  void Dispatch(Fd connection) {
    if (open >= limit) {
      RefuseConnection(connection.Get(), 503, Format("Over the limit of {} connections.", limit));
      return;
    }
    ++open;
    try {
      std::thread([this, connection = std::move(connection)]() mutable {
        serve(std::move(connection));
        --open;
      }).detach();
    } catch (const std::system_error& error) {
      --open;
      LogIfError(Unavailable("Cannot start a thread for a connection: {}", error.what()));
    }
  }

  [[noreturn]] void Run() {
    std::vector<pollfd> waiting;
    waiting.reserve(listeners.size());
    for (const Fd& listener : listeners)
      waiting.push_back({.fd = listener.Get(), .events = POLLIN});
    while (true) {
      if (poll(waiting.data(), waiting.size(), -1) <= 0) continue;
      for (const pollfd& entry : waiting) {
        if (entry.revents == 0) continue;
        if (StatusOr<Fd> connection = Accept(entry.fd); connection.ok()) {
          Dispatch(*std::move(connection));
        } else {
          SleepFor(10 * kMillisecond);  // Out of descriptors; the listener stays readable.
        }
      }
    }
  }
};

}  // namespace

void AcceptInBackground(std::vector<Fd> listeners, size_t limit, std::function<void(Fd)> serve) {
  auto acceptor = std::make_unique<Acceptor>();
  acceptor->listeners = std::move(listeners);
  acceptor->limit = limit;
  acceptor->serve = std::move(serve);
  std::thread([acceptor = std::move(acceptor)] { acceptor->Run(); }).detach();
}

}  // namespace shunter
