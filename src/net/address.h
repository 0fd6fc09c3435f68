#pragma once

#include <optional>
#include <string>
#include <string_view>

// Hosts, ports and URLs as text. The all-reduce library uses this too, so nothing returns a Status.
namespace shunter {

struct Endpoint {
  // A name or an address, without brackets. To listen on, "" stands for every IPv4 address.
  std::string host;
  // To listen on, 0 picks a free one.
  int port = 0;

  // Reads "HOST:PORT", "[IPV6]:PORT" or ":PORT". A name comes out in lower case, without a final
  // dot. The port may be left out only if there is a default.
  static std::optional<Endpoint> Parse(std::string_view text,
                                       std::optional<int> default_port = std::nullopt);
  // The form that Parse() reads and a URL holds.
  std::string Text() const;
  // It names one host and one port, so it can be connected to.
  bool IsComplete() const { return !host.empty() && port != 0; }
  bool operator==(const Endpoint&) const = default;
};

// Where a URL leads. Its host is never empty.
struct Url {
  std::string scheme;
  // "USER:PASSWORD", decoded; "" if it has none.
  std::string credentials;
  Endpoint endpoint;
  // The path, query and fragment, as they were written.
  std::string rest;

  static std::optional<Url> Parse(std::string_view text, std::string_view default_scheme);
};

// 127.0.0.1, ::1 or localhost, as opposed to a name that merely resolves to one on this machine.
bool NamesLoopback(std::string_view host);

}  // namespace shunter
