#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>

#include "base/clock.h"
#include "base/mutex.h"

namespace shunter::server {

// Limits the connections that are open at once. When all slots are taken, a newcomer gets that of
// the connection that has gone longest without a request with a good token, so that slow or idle
// clients cannot keep others out. Thread-safe.
class ConnectionLimiter {
 public:
  // Held by the thread that serves the connection, and dropped before the socket is closed.
  using Slot = std::shared_ptr<void>;

  // A request with a good token keeps its slot for `patience`, whoever waits.
  ConnectionLimiter(size_t count, Nanos patience) : count_(count), patience_(patience) {}

  // Null if every slot has such a request under way.
  Slot Take(int socket);
  size_t Count() const { return count_; }

  // These concern the calling thread's slot, and do nothing if it has none.
  static void NoteTrustedRequest();
  static void NoteAnswerSent();

 private:
  struct Holder {
    Holder(int its_socket, Nanos its_patience) : socket(its_socket), patience(its_patience) {}

    const int socket;
    const Nanos patience;
    // When it can first be closed for another. The earliest goes first.
    std::atomic<Nanos> due = NowNanos();
    // Only the connection's thread reads this.
    bool in_trusted_request = false;
    // The limiter's mutex guards this.
    bool evicted = false;
  };

  static thread_local Holder* own_;

  const size_t count_;
  const Nanos patience_;
  Mutex mutex_;
  std::list<Holder> holders_ ABSL_GUARDED_BY(mutex_);
  // Their sockets are shut down, and their threads are about to notice.
  std::list<Holder> leaving_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::server
