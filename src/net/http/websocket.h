#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "net/http/message.h"
#include "net/http/stream.h"

namespace shunter::http {

// The server's end of a WebSocket (RFC 6455), with no extensions. One thread uses it, since a TLS
// connection cannot be read and written at once. Beast's cannot wait for the peer and for that
// thread's other work together without Asio's loop.
class WebSocket {
 public:
  explicit WebSocket(Stream* stream) : stream_(stream) {}

  // The next message, or nothing if the descriptor `wake` becomes readable or `deadline` passes
  // first. An error ends the connection; it is UNAVAILABLE if the peer has left.
  StatusOr<std::optional<std::string>> Receive(size_t limit, int wake, Nanos deadline);
  // `text` must be UTF-8.
  Status Send(std::string_view text);

 private:
  // Uses the whole frames that have arrived, up to the end of a message.
  StatusOr<std::optional<std::string>> TakeMessage(size_t limit);

  Stream* stream_;
  std::string received_;
  // The frames so far of a message that comes in several.
  std::string message_;
};

// Accepts a request for a WebSocket. The connection is closed when `serve` returns.
StatusOr<Response> UpgradeToWebSocket(const Request& request,
                                      std::function<Status(WebSocket&)> serve);

}  // namespace shunter::http
