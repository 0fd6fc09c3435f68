#include "net/tunnel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/encoding.h"
#include "net/socket.h"

namespace shunter {
namespace {

namespace beast = boost::beast;

// Reads the head of a request or of a response, and not one byte after it.
template <bool kIsRequest>
StatusOr<beast::http::header<kIsRequest>> ReadHead(int socket) {
  beast::http::parser<kIsRequest, beast::http::empty_body> parser;
  parser.header_limit(16384);
  parser.skip(true);
  std::string unparsed;
  std::array<char, 1024> buffer{};
  while (!parser.is_header_done()) {
    const ssize_t seen = TEMP_FAILURE_RETRY(recv(socket, buffer.data(), buffer.size(), MSG_PEEK));
    if (seen <= 0) return Unavailable("The connection ended inside an HTTP head.");
    unparsed.append(buffer.data(), seen);
    beast::error_code error;
    unparsed.erase(0, parser.put(boost::asio::buffer(unparsed), error));
    const size_t after_head = parser.is_header_done() ? unparsed.size() : 0;
    RETURN_IF_ERROR(ReadSome(socket, {buffer.data(), seen - after_head}).status());
    if (error && error != beast::http::error::need_more)
      return InvalidArgument("This is not a valid HTTP head: {}.", error.message());
  }
  return std::move(parser.get().base());
}

StatusOr<Fd> ConnectThrough(std::string_view proxy_url, const Endpoint& target) {
  const std::optional<Url> proxy = Url::Parse(proxy_url, "http");
  if (!proxy) return InvalidArgument("Your shell's proxy is not http://HOST:PORT.");
  if (proxy->scheme != "http") {
    return Unimplemented("Your shell's proxy is a {}:// one; shunter can only use http:// proxies.",
                         proxy->scheme);
  }
  std::string headers;
  if (!proxy->credentials.empty())
    headers = Format("Proxy-Authorization: Basic {}\r\n", Base64Encode(proxy->credentials));
  ASSIGN_OR_RETURN(Fd connection, ConnectTcp(proxy->endpoint));
  SetStallLimit(connection.Get(), kMinute);
  RETURN_IF_ERROR(RequestTunnel(connection.Get(), target, headers));
  return connection;
}

}  // namespace

bool IsGoogleApiHost(std::string_view host) {
  return host == "googleapis.com" || host.ends_with(".googleapis.com");
}

bool PeerStartsWith(int socket, std::string_view prefix) {
  std::string start(prefix.size(), '\0');
  // A peek on a Unix socket ignores MSG_WAITALL, so bytes that match so far are looked at again.
  for (int tries = 0; tries < 1000; ++tries) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(recv(socket, start.data(), start.size(), MSG_PEEK | MSG_WAITALL));
    if (count <= 0 || !prefix.starts_with(start.substr(0, count))) return false;
    if (static_cast<size_t>(count) == prefix.size()) return true;
    SleepFor(kMillisecond);
  }
  return false;
}

StatusOr<Endpoint> ReadConnectRequest(int socket) {
  ASSIGN_OR_RETURN(const auto head, ReadHead</*kIsRequest=*/true>(socket));
  const std::optional<Endpoint> target = Endpoint::Parse(head.target());
  if (head.method() == beast::http::verb::connect && target && target->IsComplete()) return *target;
  return InvalidArgument("Expected CONNECT HOST:PORT.");
}

Status AcceptConnectRequest(int socket) {
  return WriteAll(socket, "HTTP/1.1 200 Connection established\r\n\r\n");
}

void RefuseConnection(int socket, int http_status, std::string_view reason) {
  // Clients show the status line of a refused tunnel and drop its body.
  WriteAll(socket, Format("HTTP/1.1 {0} shunter: {1}\r\nConnection: close\r\n"
                          "Content-Type: text/plain\r\nContent-Length: {2}\r\n\r\n{1}\n",
                          http_status, reason, reason.size() + 1))
      .IgnoreError();
}

Status RequestTunnel(int socket, const Endpoint& target, std::string_view more_headers) {
  RETURN_IF_ERROR(WriteAll(
      socket, Format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", target.Text(), more_headers)));
  ASSIGN_OR_RETURN(const auto head, ReadHead</*kIsRequest=*/false>(socket));
  if (head.result_int() / 100 == 2) return OkStatus();
  return Unavailable("The next proxy refused a tunnel to {}: {} {}.", target.host,
                     head.result_int(), Quoted(head.reason()));
}

void RefuseStranger(int socket) {
  RefuseConnection(socket, 403, "The tunnel to other hosts serves only the user who started it.");
}

void TunnelTo(int client, const Endpoint& target, const std::string& upstream_proxy) {
  const StatusOr<Fd> server =
      upstream_proxy.empty() ? ConnectTcp(target) : ConnectThrough(upstream_proxy, target);
  if (!server.ok()) return RefuseConnection(client, 502, MessageOf(server.status()));
  if (AcceptConnectRequest(client).ok()) CopyBothWays(client, server->Get());
}

}  // namespace shunter
