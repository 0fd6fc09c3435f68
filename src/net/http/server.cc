#include "net/http/server.h"

#include <array>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace shunter::http {
namespace {

namespace beast = boost::beast;
using Parser = beast::http::request_parser<beast::http::buffer_body>;

constexpr uint32_t kLongestHead = 64U << 10U;
// A client that is still sending sees a reset, not our answer, if we close. So this much of a body
// that nobody wanted is read and dropped first.
constexpr size_t kLongestUnwantedBody = size_t{256} << 20U;

// TensorFlow sends a Content-Length beside a Transfer-Encoding, which Beast refuses. With `chunked`
// HTTP says that the chunks decide, and `identity` is an old way of saying nothing.
void DropRedundantFraming(std::string& received, size_t head_size) {
  const std::string head = ToLower(std::string_view(received).substr(0, head_size));
  const size_t redundant = head.find(Contains(head, "\r\ntransfer-encoding: chunked")
                                         ? "\r\ncontent-length:"
                                         : "\r\ntransfer-encoding: identity");
  if (redundant == std::string::npos) return;
  received.erase(redundant, received.find("\r\n", redundant + 1) - redundant);
}

// One request on a connection. `received` holds bytes that have been read and not yet used.
class Exchange final : public Reader {
 public:
  Exchange(Stream* stream, std::string* received) : stream_(stream), received_(received) {
    parser_.header_limit(kLongestHead);
    parser_.body_limit(UINT64_MAX);
  }

  // UNAVAILABLE if the connection has ended.
  StatusOr<Request> ReadHead() {
    while (!Contains(*received_, "\r\n\r\n") && received_->size() <= kLongestHead) {
      RETURN_IF_ERROR(Receive());
    }
    DropRedundantFraming(*received_, received_->find("\r\n\r\n"));
    while (!parser_.is_header_done()) RETURN_IF_ERROR(Parse());
    const auto& message = parser_.get();
    Request request{
        .method = std::string(message.method_string()), .over_tls = stream_->IsTls(), .body = this};
    request.SetTarget(std::string(message.target()));
    for (const auto& field : message) {
      std::string& value = request.headers[ToLower(std::string(field.name_string()))];
      value += (value.empty() ? "" : ",") + std::string(field.value());
    }
    unread_ = parser_.content_length().value_or(0);
    awaits_continue_ = ToLower(request.Header("expect")) == "100-continue";
    return request;
  }

  StatusOr<size_t> Read(std::span<char> buffer) override {
    if (std::exchange(awaits_continue_, false)) {
      RETURN_IF_ERROR(stream_->Write("HTTP/1.1 100 Continue\r\n\r\n"));
    }
    return parser_.chunked() ? ReadChunked(buffer) : ReadCounted(buffer);
  }

  uint64_t Promised() const override { return unread_; }

  // Whether another request can follow.
  bool FinishBody() {
    if (awaits_continue_) return false;
    std::array<char, 65536> dropped;  // NOLINT(*-member-init): only ever written to.
    for (size_t total = 0; total < kLongestUnwantedBody;) {
      const StatusOr<size_t> count = Read(dropped);
      if (!count.ok()) return false;
      if (*count == 0) return parser_.keep_alive();
      total += *count;
    }
    return false;
  }

 private:
  // Gives the parser what has been received, and receives more if it could not use that.
  Status Parse() {
    if (!received_->empty()) {
      beast::error_code error;
      received_->erase(0, parser_.put(boost::asio::buffer(*received_), error));
      if (!error || error == beast::http::error::need_buffer) return OkStatus();
      if (error != beast::http::error::need_more || received_->size() > 2 * size_t{kLongestHead}) {
        return InvalidArgument("This is not a valid HTTP request: {}.", error.message());
      }
    }
    return Receive();
  }

  Status Receive() {
    std::array<char, 16384> buffer{};
    ASSIGN_OR_RETURN(const size_t count, stream_->Read(buffer));
    if (count == 0) return Unavailable("The connection ended inside a request.");
    received_->append(buffer.data(), count);
    return OkStatus();
  }

  // Goes around the parser, so that an upload is copied once.
  StatusOr<size_t> ReadCounted(std::span<char> buffer) {
    if (unread_ == 0) return 0;
    buffer = buffer.first(std::min<uint64_t>(buffer.size(), unread_));
    size_t count = received_->copy(buffer.data(), buffer.size());
    received_->erase(0, count);
    if (count == 0) {
      ASSIGN_OR_RETURN(count, stream_->Read(buffer));
    }
    if (count == 0) return Unavailable("The connection ended {} bytes early.", unread_);
    unread_ -= count;
    return count;
  }

  StatusOr<size_t> ReadChunked(std::span<char> buffer) {
    auto& body = parser_.get().body();
    body.data = buffer.data();
    body.size = buffer.size();
    while (!parser_.is_done() && body.size == buffer.size()) RETURN_IF_ERROR(Parse());
    return buffer.size() - body.size;
  }

  Stream* stream_;
  std::string* received_;
  Parser parser_;
  uint64_t unread_ = 0;
  bool awaits_continue_ = false;
};

Status Send(Stream& stream, const Response& response, bool head_only) {
  if (response.relay) return response.relay(stream);
  if (head_only) return stream.Write(response.Head());
  // A small answer goes in one packet, and a large one is not copied.
  if (response.body.size() < kLongestHead && !response.send)
    return stream.Write(response.Head() + response.body);
  RETURN_IF_ERROR(stream.Write(response.Head()));
  return response.send ? response.send(stream) : stream.Write(response.body);
}

// One request's fault must not end the service, and with it every other request.
Response Handle(const Handler& handler, const Request& request) {
  try {
    return handler(request);
  } catch (const std::exception& error) {
    const Status status = Internal("{} {} failed: {}", request.method, request.path, error.what());
    LogIfError(status);
    return ErrorResponse(status);
  }
}

}  // namespace

void Serve(Stream& stream, const Handler& handler, void (*on_answer_sent)()) {
  std::string received;
  for (bool keep_open = true; keep_open;) {
    Exchange exchange(&stream, &received);
    const StatusOr<Request> request = exchange.ReadHead();
    if (!request.ok() && !absl::IsInvalidArgument(request.status())) return;
    Response response = request.ok() ? Handle(handler, *request) : ErrorResponse(request.status());
    keep_open = request.ok() && exchange.FinishBody();
    if (!keep_open) response.headers.emplace_back("Connection", "close");
    if (!Send(stream, response, request.ok() && request->method == "HEAD").ok()) return;
    if (on_answer_sent != nullptr) on_answer_sent();
  }
}

}  // namespace shunter::http
