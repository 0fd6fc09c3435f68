#include "base/secrets.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"

namespace shunter {
namespace {

// By its last word, or HF_TOKEN_PATH and TOKENIZERS_PARALLELISM would count.
bool NamesSecret(std::string_view name) {
  const std::string upper = ToUpper(name);
  return std::ranges::any_of(
             std::array{"*_TOKEN", "*_PASSWORD", "*_SECRET", "*_KEY", "*_CREDENTIALS"},
             [&](std::string_view pattern) { return MatchesWildcard(upper, pattern); }) &&
         !Contains(upper, "_DISABLE_");
}

// The password, or the user where a token stands alone in its place. Proxies are often given with
// no scheme.
std::string_view CredentialOf(std::string_view url, bool needs_scheme) {
  if (Contains(url, "://")) {
    url = Cut(url, "://").second;
  } else if (needs_scheme) {
    return "";
  }
  const std::string_view authority = Cut(url, "/").first;
  const size_t at = authority.rfind('@');
  if (at == std::string_view::npos) return "";
  const auto [user, password] = Cut(authority.substr(0, at), ":");
  return password.empty() ? user : password;
}

Strings SecretsOf(std::string_view name, std::string_view value) {
  if (NamesSecret(name) && !Trim(value).empty()) return {std::string(Trim(value))};
  Strings secrets;
  for (const std::string& url : Split(ReplaceAll(value, ",", " "), ' ')) {
    const std::string_view secret = CredentialOf(url, !ToUpper(name).ends_with("_PROXY"));
    if (!secret.empty()) secrets.insert(secrets.end(), {std::string(secret), PercentDecode(secret)});
  }
  return secrets;
}

}  // namespace

bool HoldsSecret(std::string_view name, std::string_view value) {
  return !SecretsOf(name, value).empty();
}

Strings SecretsIn(const StringMap& variables) {
  Strings secrets;
  for (const auto& [name, value] : variables) {
    for (std::string& secret : SecretsOf(name, value)) {
      if (std::ranges::count(secrets, secret) == 0) secrets.push_back(std::move(secret));
    }
  }
  std::ranges::stable_sort(secrets, std::greater(), &std::string::size);
  return secrets;
}

}  // namespace shunter
