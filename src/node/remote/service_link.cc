#include "node/remote/service_link.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "net/socket.h"
#include "net/tunnel.h"

namespace shunter::remote {
namespace {

// The name that the service's certificate is for. Nothing is sent to Google.
constexpr const char* kServiceHost = "aiplatform.googleapis.com";

Status LinkError(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return Unavailable("{}: {}.", what, reason == nullptr ? "the connection ended" : reason);
}

std::shared_ptr<SSL> NewConnection(const std::string& authority_pem) {
  // The machine's own configuration may name modules, which a static program cannot load.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) return nullptr;
  const std::shared_ptr<BIO> pem(
      BIO_new_mem_buf(authority_pem.data(), static_cast<int>(authority_pem.size())), BIO_free);
  while (X509* authority = PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority);
    X509_free(authority);
  }
  ERR_clear_error();
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION);
  return {SSL_new(context.get()), SSL_free};
}

Status RefusalOf(unsigned http_status, const std::string& body) {
  const std::string message =
      JsonString(JsonField(ParseJsonObject(body).value_or(Json()), "error"), "message");
  if (http_status == 401) return Unauthenticated("{}", message);
  return Unavailable("The service answers with HTTP {}. {}", http_status, message);
}

}  // namespace

StatusOr<std::string> ServiceLink::Call(std::string_view verb, const Json& body) {
  return Post(Format("{}{}:{}", kAttemptsPath, ticket_.attempt, verb), body);
}

StatusOr<std::string> ServiceLink::Post(std::string_view path, const Json& body) {
  if (!connection_) {
    if (const Status connected = Connect(); !connected.ok())
      return Unavailable("Cannot reach the service at {}. {}", ticket_.address,
                         MessageOf(connected));
  }
  const std::string text = DumpJson(body);
  StatusOr<std::string> answer =
      Exchange(Format("POST {} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\n"
                      "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                      path, kServiceHost, ticket_.secret, text.size(), text));
  if (!answer.ok()) connection_.reset();
  return answer;
}

Status ServiceLink::Connect() {
  ASSIGN_OR_RETURN(socket_, ConnectTcp(Endpoint::Parse(ticket_.address).value_or(Endpoint())));
  own_address_ = LocalEndpoint(socket_.Get()).host;
  SetStallLimit(socket_.Get(), kLongestWait + (10 * kSecond));
  RETURN_IF_ERROR(RequestTunnel(socket_.Get(), {.host = kServiceHost, .port = 443}));
  std::shared_ptr<SSL> connection = NewConnection(ticket_.authority_pem);
  if (!connection || SSL_set1_host(connection.get(), kServiceHost) != 1 ||
      SSL_set_fd(connection.get(), socket_.Get()) != 1 || SSL_connect(connection.get()) != 1)
    return LinkError("The TLS handshake failed");
  connection_ = std::move(connection);
  return OkStatus();
}

StatusOr<std::string> ServiceLink::Exchange(const std::string& request) {
  namespace http = boost::beast::http;
  size_t count = 0;
  if (SSL_write_ex(connection_.get(), request.data(), request.size(), &count) != 1)
    return LinkError("Cannot write to the service");
  http::response_parser<http::string_body> parser;
  parser.eager(true);
  parser.body_limit(UINT64_MAX);
  std::string unparsed;
  for (std::array<char, 16384> buffer{}; !parser.is_done();) {
    if (SSL_read_ex(connection_.get(), buffer.data(), buffer.size(), &count) != 1)
      return LinkError("Cannot read from the service");
    unparsed.append(buffer.data(), count);
    boost::beast::error_code error;
    unparsed.erase(0, parser.put(boost::asio::buffer(unparsed), error));
    if (error && error != http::error::need_more)
      return Unavailable("The service's answer is garbled: {}.", error.message());
  }
  auto answer = parser.release();
  if (answer.result_int() != 200) return RefusalOf(answer.result_int(), answer.body());
  return std::move(answer.body());
}

}  // namespace shunter::remote
