#include "net/tunnel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/encoding.h"
#include "net/socket.h"

namespace shunter {
namespace {

// Reads through the blank line that ends an HTTP head, and returns the head's first line.
StatusOr<std::string> ReadHead(int socket) {
  constexpr size_t kLongestHead = 16384;
  constexpr std::string_view kEnd = "\r\n\r\n";
  std::string head;
  std::array<char, 1024> buffer{};
  while (!head.ends_with(kEnd)) {
    const ssize_t seen = TEMP_FAILURE_RETRY(recv(socket, buffer.data(), buffer.size(), MSG_PEEK));
    if (seen <= 0) return Unavailable("The connection ended inside an HTTP head.");
    const size_t before = head.size();
    head.append(buffer.data(), seen);
    if (const size_t end = head.find(kEnd); end != std::string::npos) {
      head.resize(end + kEnd.size());
    }
    RETURN_IF_ERROR(ReadSome(socket, {buffer.data(), head.size() - before}).status());
    if (head.size() > kLongestHead) return InvalidArgument("The HTTP head is too long.");
  }
  return std::string(Cut(head, "\r\n").first);
}

StatusOr<Fd> ConnectThrough(std::string_view proxy_url, const TunnelTarget& target) {
  if (!ConsumePrefix(proxy_url, "http://") && Contains(proxy_url, "://")) {
    return Unimplemented("Your shell's proxy is a {}:// one; shunter can only use http:// proxies.",
                         Cut(proxy_url, "://").first);
  }
  std::string headers;
  if (const size_t at = proxy_url.rfind('@'); at != std::string_view::npos) {
    headers = Format("Proxy-Authorization: Basic {}\r\n",
                     Base64Encode(PercentDecode(proxy_url.substr(0, at))));
    proxy_url.remove_prefix(at + 1);
  }
  ASSIGN_OR_RETURN(const TunnelTarget proxy, ParseHostAndPort(Cut(proxy_url, "/").first, 80));
  ASSIGN_OR_RETURN(Fd connection, ConnectTcp(proxy.host, proxy.port));
  SetStallLimit(connection.Get(), kMinute);
  RETURN_IF_ERROR(RequestTunnel(connection.Get(), target, headers));
  return connection;
}

}  // namespace

StatusOr<TunnelTarget> ParseHostAndPort(std::string_view text, int default_port) {
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const int64_t port =
      colon == std::string_view::npos ? default_port : ParseInt(text.substr(colon + 1)).value_or(0);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.ends_with('.')) host.remove_suffix(1);
  const bool printable = std::ranges::all_of(host, [](char c) { return c > ' ' && c < '\x7f'; });
  if (host.empty() || !printable || port < 1 || port > UINT16_MAX) {
    return InvalidArgument("{} is not HOST:PORT.", Quoted(text));
  }
  return TunnelTarget{.host = ToLower(host), .port = static_cast<int>(port)};
}

std::string HostInUrl(const std::string& host) {
  return Contains(host, ":") ? "[" + host + "]" : host;
}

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

StatusOr<TunnelTarget> ReadConnectRequest(int socket) {
  ASSIGN_OR_RETURN(const std::string line, ReadHead(socket));
  const Strings words = Split(line, ' ');
  if (words.size() != 3 || words[0] != "CONNECT") return InvalidArgument("Expected CONNECT.");
  return ParseHostAndPort(words[1], 0);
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

Status RequestTunnel(int socket, const TunnelTarget& target, std::string_view more_headers) {
  const std::string host = HostInUrl(target.host);
  RETURN_IF_ERROR(WriteAll(socket, Format("CONNECT {0}:{1} HTTP/1.1\r\nHost: {0}:{1}\r\n{2}\r\n",
                                          host, target.port, more_headers)));
  ASSIGN_OR_RETURN(const std::string line, ReadHead(socket));
  if (!Cut(line, " ").second.starts_with('2')) {
    return Unavailable("The next proxy refused a tunnel to {}: {}.", host, Quoted(line));
  }
  return OkStatus();
}

void RefuseStranger(int socket) {
  RefuseConnection(socket, 403, "The tunnel to other hosts serves only the user who started it.");
}

void TunnelTo(int client, const TunnelTarget& target, const std::string& upstream_proxy) {
  const StatusOr<Fd> server = upstream_proxy.empty() ? ConnectTcp(target.host, target.port)
                                                     : ConnectThrough(upstream_proxy, target);
  if (!server.ok()) return RefuseConnection(client, 502, MessageOf(server.status()));
  if (AcceptConnectRequest(client).ok()) CopyBothWays(client, server->Get());
}

}  // namespace shunter
