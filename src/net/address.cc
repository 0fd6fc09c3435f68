#include "net/address.h"

#include <boost/url/authority_view.hpp>
#include <boost/url/parse.hpp>

#include "base/encoding.h"
#include "base/text.h"

namespace shunter {
namespace {

std::optional<Endpoint> EndpointIn(const boost::urls::authority_view& authority,
                                   std::optional<int> default_port) {
  std::string host = ToLower(authority.host_address());
  if (host.ends_with('.')) host.pop_back();
  // A URL allows more in a name than any host has, such as the `;` of a mistyped list.
  const bool is_plain =
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._:") == std::string::npos;
  const std::optional<int64_t> port =
      authority.has_port() ? ParseInt(authority.port()) : std::optional<int64_t>(default_port);
  if (!is_plain || !port || *port > UINT16_MAX) return std::nullopt;
  return Endpoint{.host = std::move(host), .port = static_cast<int>(*port)};
}

}  // namespace

std::optional<Endpoint> Endpoint::Parse(std::string_view text, std::optional<int> default_port) {
  const auto authority = boost::urls::parse_authority(text);
  if (!authority || authority->has_userinfo()) return std::nullopt;
  return EndpointIn(*authority, default_port);
}

std::string Endpoint::Text() const {
  return Contains(host, ":") ? Format("[{}]:{}", host, port) : Format("{}:{}", host, port);
}

std::optional<Url> Url::Parse(std::string_view text, std::string_view default_scheme) {
  auto [scheme, rest] = Contains(text, "://") ? Cut(text, "://") : std::pair(default_scheme, text);
  Url url{.scheme = ToLower(scheme)};
  // People paste passwords unescaped, which no parser of URLs would take.
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    url.credentials = PercentDecode(rest.substr(0, at));
    rest.remove_prefix(at + 1);
  }
  const std::string bare = Format("{}://{}", scheme, rest);
  const auto parsed = boost::urls::parse_uri(bare);
  const auto endpoint =
      parsed ? EndpointIn(parsed->authority(), url.scheme == "https" ? 443 : 80) : std::nullopt;
  if (!endpoint || !endpoint->IsComplete()) return std::nullopt;
  url.endpoint = *endpoint;
  url.rest = parsed->encoded_resource();
  return url;
}

bool NamesLoopback(std::string_view host) {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

}  // namespace shunter
