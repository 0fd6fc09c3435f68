// What a browser sends on the console's WebSocket.

#include <algorithm>

#include "fuzz/targets.h"
#include "net/http/websocket.h"

namespace shunter::fuzz {
namespace {

constexpr size_t kLongestMessage = 1000;

class Browser final : public http::Stream {
 public:
  Browser(std::string_view input, size_t piece) : source_(input), piece_(piece) {}

  bool IsTls() const override { return false; }
  StatusOr<size_t> Read(std::span<char> buffer) override {
    return source_.Read(buffer.first(std::min(piece_, buffer.size())));
  }
  Status Write(std::string_view /*bytes*/) override { return OkStatus(); }

 private:
  http::StringReader source_;
  size_t piece_;
};

// The messages, and then the error that ended them.
Strings ReceiveInPieces(std::string_view input, size_t piece) {
  Browser browser(input, piece);
  http::WebSocket socket(&browser);
  for (Strings heard;;) {
    const auto message = socket.Receive(kLongestMessage, /*wake=*/-1, kNever);
    heard.push_back(message.ok() ? message->value_or("") : MessageOf(message.status()));
    if (!message.ok()) return heard;
    Require(heard.back().size() <= kLongestMessage, "no message is longer than the limit");
  }
}

}  // namespace

void WebSocketFrames(std::string_view input) {
  Require(ReceiveInPieces(input, 1) == ReceiveInPieces(input, SIZE_MAX),
          "the messages do not depend on how their bytes arrive");
}

}  // namespace shunter::fuzz
