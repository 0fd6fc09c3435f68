#include "api/auth/tokens.h"

#include "base/crypto.h"
#include "base/file.h"

namespace shunter::auth {
namespace {

constexpr size_t kSecretBytes = 24;

}  // namespace

StatusOr<Tokens> Tokens::Load(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  Tokens tokens;
  tokens.secret_ = Trim(text);
  if (tokens.secret_.size() < kSecretBytes) {
    return DataLoss("The token in {} is too short. Remove the file, and a new one is made.", path);
  }
  return tokens;
}

StatusOr<Tokens> Tokens::LoadOrCreate(const std::string& path) {
  if (!Exists(path)) {
    RETURN_IF_ERROR(ReplaceFile(path, RandomHex(kSecretBytes), Durability::kSurvivesPowerLoss));
  }
  return Load(path);
}

StatusOr<Bearer> Tokens::Verify(std::string_view token) const {
  const std::string id(Cut(Cut(token, ".").second, ".").first);
  if (SecretsEqual(token, secret_)) return Bearer();
  if (SecretsEqual(token, ForShell(id))) return Bearer{.shell = id};
  if (SecretsEqual(token, ForAttempt(id))) return Bearer{.attempt = id};
  if (const std::string replica(token.substr(token.rfind('.') + 1));
      SecretsEqual(token, ForReplica(id, replica)))
    return Bearer{.attempt = id, .replica = replica};
  return Unauthenticated(
      "{} Run the client under `shunter exec`, or send \"Authorization: Bearer $SHUNTER_TOKEN\".",
      token.empty() ? "The request has no token." : "The token is not one of this service's.");
}

std::string Tokens::Signed(std::string_view kind, std::string_view id) const {
  return Format("{0}.{1}.{2:.48}", kind, id, Sha256(Format("{}.{}.{}", kind, id, secret_)));
}

}  // namespace shunter::auth
