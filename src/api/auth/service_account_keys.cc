#include "api/auth/service_account_keys.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "net/tunnel.h"

namespace shunter::auth {
namespace {

constexpr size_t kKeyIdBytes = 20;
// Google's limit. It also bounds the work of refusing a forged signature.
constexpr int kMaxUserKeys = 10;

// A key of the service's signs for a day, and then lasts as long as a URL of version 4 can.
constexpr Nanos kSigningPeriod = kDay;
constexpr Nanos kManagedKeyLife = kSigningPeriod + (7 * kDay);

// Clients count a token's hour from when it is returned, which is after they signed it.
constexpr Nanos kAssertionLeeway = 5 * kMinute;

// One that was signed for another party must not let that party in here.
bool IsForGoogle(const Json& claims) {
  if (!claims.contains("aud")) return claims.contains("scope");
  const std::string audience = JsonString(claims, "aud");
  const std::string_view host = Cut(Cut(audience, "https://").second, "/").first;
  return !claims.contains("target_audience") &&
         (IsGoogleApiHost(host) || host == "accounts.google.com");
}

}  // namespace

StatusOr<ServiceAccountKeys::Key> ServiceAccountKeys::Add(const std::string& account, RsaKey rsa,
                                                          const std::string& member) {
  Key key{.id = RandomHex(kKeyIdBytes),
          .rsa = std::move(rsa),
          .grant = {.member = member, .time = NowNanos()},
          .is_user_managed = true};
  const MutexLock lock(mutex_);
  if (std::ranges::count_if(List(account), &Key::is_user_managed) >= kMaxUserKeys)
    return FailedPrecondition("{} has the most keys, {}. Delete one.", account, kMaxUserKeys);
  RETURN_IF_ERROR(Save(account, key));
  return key;
}

std::vector<ServiceAccountKeys::Key> ServiceAccountKeys::List(const std::string& account) const {
  std::vector<Key> keys = Stored(account);
  std::erase_if(keys, [&](const Key& key) { return !Holds(key); });
  return keys;
}

bool ServiceAccountKeys::Holds(const Key& key) const {
  return key.rsa.expiry > NowNanos() && key.grant.Holds(members_);
}

std::vector<ServiceAccountKeys::Key> ServiceAccountKeys::Stored(const std::string& account) const {
  std::vector<Key> keys;
  for (const std::string& path : PathsIn(FolderOf(account))) {
    const Json record = ParseJsonObject(ReadFile(path).value_or("")).value_or(Json());
    Key key{.id = JsonString(record, "id"),
            .rsa = {.public_pem = JsonString(record, "public"),
                    .private_pem = JsonString(record, "private"),
                    .expiry = JsonInt(record, "expiry")},
            .grant = {.member = JsonString(record, "member"), .time = JsonInt(record, "made")},
            .is_user_managed = JsonString(record, "private").empty()};
    if (!key.is_user_managed) key.rsa.expiry = key.grant.time + kManagedKeyLife;
    if (key.id == BaseName(path)) keys.push_back(std::move(key));
  }
  return keys;
}

Status ServiceAccountKeys::Delete(const std::string& account, const std::string& id) {
  if (std::ranges::count(List(account), id, &Key::id) == 0)
    return NotFound("{} has no key {}.", account, Quoted(id));
  const std::string folder = FolderOf(account);
  RETURN_IF_ERROR(RemoveTree(JoinPath(folder, id)));
  return SyncFolder(folder);
}

StatusOr<ServiceAccountKeys::Signature> ServiceAccountKeys::Sign(const std::string& account,
                                                                 std::string_view text,
                                                                 const std::string& member) {
  const MutexLock lock(mutex_);
  const Nanos now = NowNanos();
  std::vector<Key> keys = Stored(account);
  for (const Key& key : keys) {
    if (key.rsa.expiry <= now) LogIfError(RemoveTree(JoinPath(FolderOf(account), key.id)));
  }
  std::erase_if(keys, [&](const Key& key) {
    return key.is_user_managed || key.grant.member != member ||
           key.grant.time + kSigningPeriod <= now || !Holds(key);
  });
  if (keys.empty()) {
    ASSIGN_OR_RETURN(RsaKey rsa, MakeRsaKey());
    keys.push_back({.id = RandomHex(kKeyIdBytes),
                    .rsa = std::move(rsa),
                    .grant = {.member = member, .time = NowNanos()}});
    RETURN_IF_ERROR(Save(account, keys[0]));
  }
  ASSIGN_OR_RETURN(std::string bytes, SignWithRsa(keys[0].rsa.private_pem, text));
  return Signature{.key_id = keys[0].id, .bytes = std::move(bytes)};
}

std::optional<ServiceAccountKeys::Key> ServiceAccountKeys::FindSigner(
    const std::string& account, std::string_view text, std::string_view signature) const {
  for (Key& key : Stored(account)) {
    if (IsRsaSignature(key.rsa.public_pem, text, signature) && Holds(key)) return std::move(key);
  }
  return std::nullopt;
}

bool ServiceAccountKeys::IsAssertion(std::string_view token) {
  return token.starts_with("ey") && std::ranges::count(token, '.') == 2;
}

StatusOr<std::string> ServiceAccountKeys::Verify(std::string_view assertion) const {
  Strings parts = Split(assertion, '.');
  parts.resize(3);
  const Json claims = ParseJsonObject(Base64Decode(parts[1]).value_or("")).value_or(Json());
  const std::optional<Key> key = FindSigner(JsonString(claims, "iss"), parts[0] + "." + parts[1],
                                            Base64Decode(parts[2]).value_or(""));
  if (!key || !key->is_user_managed) {
    return Unauthenticated(
        "shunter takes only the credentials that `shunter env` names, and a service account's key "
        "that `shunter exec -- gcloud iam service-accounts keys create` has made.");
  }
  if (JsonInt(claims, "exp") < (NowNanos() - kAssertionLeeway) / kSecond)
    return Unauthenticated("The service account's token has expired.");
  if (!IsForGoogle(claims))
    return Unauthenticated("The service account's token is not for one of Google's APIs.");
  return key->grant.member;
}

// By a hash, since an account's name may hold anything.
std::string ServiceAccountKeys::FolderOf(std::string_view account) const {
  return JoinPath(folder_, Sha256(account).substr(0, 32));
}

Status ServiceAccountKeys::Save(const std::string& account, Key key) const {
  // A job goes on after the token that submitted it is revoked.
  if (!key.grant.Holds(members_))
    return PermissionDenied("The token {} was revoked, so it can have no key.", key.grant.member);
  if (key.is_user_managed) key.rsa.private_pem.clear();
  const Json record = {{"id", key.id},
                       {"account", account},
                       {"public", key.rsa.public_pem},
                       {"private", key.rsa.private_pem},
                       {"expiry", key.rsa.expiry},
                       {"member", key.grant.member},
                       {"made", key.grant.time}};
  const std::string folder = FolderOf(account);
  RETURN_IF_ERROR(MakeFolders(folder));
  return ReplaceFile(JoinPath(folder, key.id), DumpJson(record), Durability::kSurvivesPowerLoss);
}

}  // namespace shunter::auth
