#include "net/http/websocket.h"

#include "base/testing.h"

namespace shunter::http {
namespace {

using namespace std::string_literals;

// Gives out its bytes one at a time.
class SlowPeer final : public Stream {
 public:
  explicit SlowPeer(std::string_view input) : source_(input) {}

  bool IsTls() const override { return false; }
  StatusOr<size_t> Read(std::span<char> buffer) override { return source_.Read(buffer.first(1)); }
  Status Write(std::string_view bytes) override {
    written += bytes;
    return OkStatus();
  }

  std::string written;

 private:
  StringReader source_;
};

// The messages in `input`, and then the error that ended them.
Strings MessagesIn(const std::string& input) {
  SlowPeer peer(input);
  WebSocket socket(&peer);
  Strings messages;
  while (true) {
    const auto message = socket.Receive(300, -1, kNever);
    messages.push_back(message.ok() ? message->value_or("<none>") : MessageOf(message.status()));
    if (!message.ok()) return messages;
  }
}

TEST(WebSocketTest, ReadsMessagesAndRefusesWhatIsNotOne) {
  const std::string no_mask(4, '\0');
  const std::string ended = "The connection ended.";
  const std::string too_long = "The message is too long.";
  const std::string filler(200, 'x');
  const std::vector<std::pair<std::string, Strings>> cases = {
      // The example of RFC 6455, section 5.7.
      {"\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58", {"Hello", ended}},
      {"\x01\x81" + no_mask + "x\x89\x80" + no_mask + "\x80\x81" + no_mask + "y", {"xy", ended}},
      {"\x81\xfe\x00\xc8"s + no_mask + filler, {filler, ended}},
      {"\x01\xfe\x00\xc8"s + no_mask + filler + "\x80\xfe\x00\xc8"s + no_mask, {too_long}},
      {"\x81" + std::string(9, '\xff') + no_mask, {too_long}},
      {"\x81\x01x", {"A client's frames must be masked."}},
      {"\xc1\x80" + no_mask, {"A frame is of an unknown kind."}},
      {"\x88\x80" + no_mask, {"The peer closed the WebSocket."}},
  };
  for (const auto& [input, want] : cases) EXPECT_EQ(MessagesIn(input), want);
}

TEST(WebSocketTest, WritesEachFormOfLength) {
  const std::vector<std::pair<size_t, std::string>> cases = {
      {125, "\x81\x7d"}, {126, "\x81\x7e\x00\x7e"s}, {65536, "\x81\x7f\0\0\0\0\0\x01\0\0"s}};
  for (const auto& [size, head] : cases) {
    SlowPeer peer("");
    const std::string text(size, 'x');
    EXPECT_TRUE(WebSocket(&peer).Send(text).ok());
    EXPECT_EQ(peer.written, head + text);
  }
}

TEST(WebSocketTest, AnswersTheHandshakeOfTheStandard) {
  const auto serve = [](WebSocket&) { return OkStatus(); };
  EXPECT_FALSE(UpgradeToWebSocket({}, serve).ok());
  const auto response =
      UpgradeToWebSocket({.headers = {{"upgrade", "WebSocket"},
                                      {"sec-websocket-version", "13"},
                                      {"sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ=="}}},
                         serve);
  ASSERT_TRUE(response.ok());
  SlowPeer peer("");
  EXPECT_FALSE(response->relay(peer).ok());
  EXPECT_TRUE(Contains(peer.written, "Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
}

}  // namespace
}  // namespace shunter::http
