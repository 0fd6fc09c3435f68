#include "base/secrets.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"

namespace shunter {
namespace {

// Only the last word counts, since HF_TOKEN_PATH and TOKENIZERS_PARALLELISM are no secrets.
bool NamesSecret(std::string_view name) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "KEY", "APIKEY", "CREDENTIALS"});
  if (name.starts_with(kPassedPrefix)) return true;
  const std::string upper = ToUpper(name);
  const std::string_view last = std::string_view(upper).substr(upper.rfind('_') + 1);
  const bool is_secret = name.starts_with("HF_TOKEN_") ? last != "PATH" && last != "FILE"
                                                       : std::ranges::count(kWords, last) > 0;
  return is_secret && !Contains(Format("_{}_", upper), "_DISABLE_");
}

bool IsSecretByName(std::string_view name, std::string_view value) {
  const bool names_a_file = name.ends_with("_CREDENTIALS") && value.starts_with('/');
  return NamesSecret(name) && !names_a_file && !Trim(value).empty();
}

void AddSecret(std::string_view secret, Strings& secrets) {
  if (!secret.empty()) secrets.insert(secrets.end(), {std::string(secret), PercentDecode(secret)});
}

// Removes "USER:PASSWORD@". A long user name may itself be a token; a short one is a name, and
// masking it in logs would hide ordinary words.
void TakeUserInfo(std::string& url, bool is_proxy, Strings& secrets) {
  const size_t start = Contains(url, "://") ? url.find("://") + 3 : 0;
  // A proxy's URL has no path, so a slash in it is part of a password.
  const size_t at = url.rfind('@', is_proxy ? std::string::npos : url.find('/', start));
  if (at == std::string::npos || at < start) return;
  const auto [user, password] = Cut(std::string_view(url).substr(start, at - start), ":");
  if (password.empty() && Contains(url.substr(0, start), "ssh")) return;
  AddSecret(password, secrets);
  if (user.size() >= (password.empty() ? 8 : 20)) AddSecret(user, secrets);
  url.erase(start, at + 1 - start);
}

// Conda's channels carry a token as "/t/TOKEN/".
void TakePathToken(std::string& url, Strings& secrets) {
  constexpr size_t kShortestToken = 16;
  const size_t start = url.find("/t/");
  if (start == std::string::npos) return;
  const std::string token(Cut(std::string_view(url).substr(start + 3), "/").first);
  if (token.size() < kShortestToken) return;
  AddSecret(token, secrets);
  url.erase(start, token.size() + 3);
}

// Removes the whole query if it has a token or a signature.
void TakeQuery(std::string& url, Strings& secrets) {
  const size_t before = secrets.size();
  for (const std::string& parameter : Split(Cut(url, "?").second, '&')) {
    const auto [name, value] = Cut(parameter, "=");
    if (NamesSecret(ReplaceAll(name, "-", "_")) || name == "sig" || name.ends_with("Signature"))
      AddSecret(value, secrets);
  }
  if (secrets.size() > before) url.erase(url.find('?'));
}

// Returns what is left of the value. A variable may list several URLs.
std::string Separate(std::string_view name, std::string_view value, Strings& secrets) {
  if (IsSecretByName(name, value)) {
    secrets.emplace_back(Trim(value));
    return "";
  }
  // Proxies are often given with no scheme.
  const bool is_proxy = ToUpper(name).ends_with("_PROXY") && !ToUpper(name).starts_with("NO_");
  std::string rest;
  while (!value.empty()) {
    const size_t space = is_proxy ? std::string_view::npos : value.find_first_of(" \t\n");
    const size_t comma = value.find(",http");
    std::string word(value.substr(0, std::min(space, comma)));
    value.remove_prefix(word.size());
    if (is_proxy || Contains(word, "://")) {
      TakeUserInfo(word, is_proxy, secrets);
      TakePathToken(word, secrets);
      TakeQuery(word, secrets);
    }
    rest.append(word).append(value.substr(0, 1));
    value.remove_prefix(value.empty() ? 0 : 1);
  }
  return rest;
}

}  // namespace

bool HoldsSecret(std::string_view name, std::string_view value) {
  return WithoutSecrets(name, value) != value;
}

Strings SecretsIn(const StringMap& variables) {
  Strings secrets;
  for (const auto& [name, value] : variables) Separate(name, value, secrets);
  std::ranges::sort(secrets);
  secrets.erase(std::ranges::unique(secrets).begin(), secrets.end());
  std::ranges::stable_sort(secrets, std::greater(), &std::string::size);
  return secrets;
}

std::string WithoutSecrets(std::string_view name, std::string_view value) {
  Strings unused;
  return Separate(name, value, unused);
}

StringMap VariablesFreeOfSecrets(StringMap variables) {
  std::erase_if(variables,
                [](const auto& entry) { return HoldsSecret(entry.first, entry.second); });
  return variables;
}

StringMap TakeSecrets(StringMap& variables) {
  StringMap taken;
  for (auto& [name, value] : variables) {
    if (HoldsSecret(name, value)) taken[name] = std::exchange(value, WithoutSecrets(name, value));
  }
  std::erase_if(variables, [&](const auto& variable) {
    return variable.second.empty() && taken.contains(variable.first);
  });
  return taken;
}

}  // namespace shunter
