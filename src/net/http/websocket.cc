#include "net/http/websocket.h"

#include <nettle/sha1.h>
#include <poll.h>

#include <array>

#include "base/encoding.h"

namespace shunter::http {
namespace {

enum class Opcode : uint8_t {
  kMore = 0,
  kText = 1,
  kBinary = 2,
  kClose = 8,
  kPing = 9,
  kPong = 10
};

constexpr unsigned kFinalBit = 0x80;
constexpr unsigned kMaskedBit = 0x80;
// These two lengths say that the real one follows, in two bytes or in eight.
constexpr unsigned kShortLength = 126;
constexpr unsigned kLongLength = 127;
constexpr size_t kMaskSize = 4;

struct Frame {
  Opcode opcode = Opcode::kMore;
  bool is_final = false;
  std::string payload;
};

size_t WidthOfLength(unsigned short_form) {
  if (short_form == kLongLength) return 8;
  return short_form == kShortLength ? 2 : 0;
}

std::string EncodeFrame(Opcode opcode, std::string_view payload) {
  const uint64_t size = payload.size();
  const auto short_form = static_cast<unsigned>(
      size > UINT16_MAX ? kLongLength : std::min<uint64_t>(size, kShortLength));
  std::string frame = {static_cast<char>(kFinalBit | static_cast<unsigned>(opcode)),
                       static_cast<char>(short_form)};
  for (size_t i = WidthOfLength(short_form); i > 0; --i)
    frame += static_cast<char>(size >> (8 * (i - 1)));
  return frame.append(payload);
}

// Removes the first frame from `received`. Nothing if it has not all arrived.
StatusOr<std::optional<Frame>> TakeFrame(std::string& received, size_t limit) {
  if (received.size() < 2) return std::nullopt;
  const auto byte = [&](size_t i) -> unsigned { return static_cast<uint8_t>(received[i]); };
  if ((byte(1) & kMaskedBit) == 0) return InvalidArgument("A client's frames must be masked.");
  const unsigned short_form = byte(1) & ~kMaskedBit;
  const size_t mask = 2 + WidthOfLength(short_form);
  const size_t start = mask + kMaskSize;
  if (received.size() < start) return std::nullopt;
  uint64_t size = mask == 2 ? short_form : 0;
  for (size_t i = 2; i < mask; ++i) size = (size << 8U) | byte(i);
  if (size > limit) return InvalidArgument("The message is too long.");
  if (received.size() < start + size) return std::nullopt;

  Frame frame{.opcode = static_cast<Opcode>(byte(0) & ~kFinalBit),
              .is_final = (byte(0) & kFinalBit) != 0};
  for (size_t i = 0; i < size; ++i)
    frame.payload += static_cast<char>(byte(start + i) ^ byte(mask + (i % kMaskSize)));
  received.erase(0, start + size);
  return frame;
}

std::string AcceptanceOf(const std::string& key) {
  const std::string text = key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  sha1_ctx context{};
  sha1_init(&context);
  sha1_update(&context, text.size(), reinterpret_cast<const uint8_t*>(text.data()));
  std::string digest(SHA1_DIGEST_SIZE, '\0');
  sha1_digest(&context, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
  return Base64Encode(digest);
}

}  // namespace

StatusOr<std::optional<std::string>> WebSocket::TakeMessage(size_t limit) {
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame,
                     TakeFrame(received_, limit - std::min(limit, message_.size())));
    if (!frame) return std::nullopt;
    switch (frame->opcode) {
      case Opcode::kMore:
      case Opcode::kText:
      case Opcode::kBinary:
        message_ += frame->payload;
        if (frame->is_final) return std::exchange(message_, {});
        break;
      case Opcode::kPing:
        RETURN_IF_ERROR(stream_->Write(EncodeFrame(Opcode::kPong, frame->payload)));
        break;
      case Opcode::kPong:
        break;
      case Opcode::kClose:
        return Unavailable("The peer closed the WebSocket.");
      default:
        return InvalidArgument("A frame is of an unknown kind.");
    }
  }
}

StatusOr<std::optional<std::string>> WebSocket::Receive(size_t limit, int wake, Nanos deadline) {
  while (true) {
    ASSIGN_OR_RETURN(std::optional<std::string> message, TakeMessage(limit));
    if (message || NowNanos() >= deadline) return message;
    if (const int socket = stream_->SocketToWaitFor(); socket >= 0) {
      std::array waiting = {pollfd{.fd = socket, .events = POLLIN},
                            pollfd{.fd = wake, .events = POLLIN}};
      poll(waiting.data(), waiting.size(), MillisecondsUntil(deadline));
      if (waiting[0].revents == 0) return std::nullopt;
    }
    std::array<char, 16384> buffer{};
    ASSIGN_OR_RETURN(const size_t count, stream_->Read(buffer));
    if (count == 0) return Unavailable("The connection ended.");
    received_.append(buffer.data(), count);
  }
}

Status WebSocket::Send(std::string_view text) {
  return stream_->Write(EncodeFrame(Opcode::kText, text));
}

StatusOr<Response> UpgradeToWebSocket(const Request& request,
                                      std::function<Status(WebSocket&)> serve) {
  const std::string key = request.Header("sec-websocket-key");
  if (ToLower(request.Header("upgrade")) != "websocket" || key.empty() ||
      request.Header("sec-websocket-version") != "13")
    return InvalidArgument("{} takes only a WebSocket, of version 13.", request.path);
  return Response{.relay = [key, serve = std::move(serve)](Stream& stream) -> Status {
    RETURN_IF_ERROR(
        stream.Write(Format("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                            "Connection: Upgrade\r\nSec-WebSocket-Accept: {}\r\n\r\n",
                            AcceptanceOf(key))));
    WebSocket socket(&stream);
    serve(socket).IgnoreError();
    stream.Write(EncodeFrame(Opcode::kClose, "")).IgnoreError();
    return Unavailable("No request can follow a WebSocket.");
  }};
}

}  // namespace shunter::http
