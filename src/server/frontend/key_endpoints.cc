#include "server/frontend/key_endpoints.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"

namespace shunter::server {
namespace {

using Key = auth::ServiceAccountKeys::Key;

constexpr std::string_view kAccounts = "/v1/projects/*/serviceAccounts/*";
constexpr const char* kKeyFileType = "TYPE_GOOGLE_CREDENTIALS_FILE";

struct KeyCall {
  const http::Request& request;
  auth::ServiceAccountKeys& keys;
  const std::string& member;
  const std::string& project;
  const KeyCheck& may_delete;
  std::string account;
  Json body;
};

Json KeyJson(const KeyCall& call, const Key& key) {
  return {{"name",
           Format("projects/{}/serviceAccounts/{}/keys/{}", call.project, call.account, key.id)},
          {"keyAlgorithm", "KEY_ALG_RSA_2048"},
          {"keyType", key.is_user_managed ? "USER_MANAGED" : "SYSTEM_MANAGED"},
          {"validAfterTime", FormatTimestamp(key.grant.time)},
          {"validBeforeTime",
           key.rsa.expiry == kNever ? "9999-12-31T23:59:59Z" : FormatTimestamp(key.rsa.expiry)}};
}

StatusOr<std::string> BytesIn(const KeyCall& call, const std::string& field) {
  std::string bytes = Base64Decode(JsonString(call.body, field)).value_or("");
  if (bytes.empty()) return InvalidArgument("The request needs {}, in base64.", field);
  return bytes;
}

StatusOr<Json> CreateKey(const KeyCall& call) {
  const std::string type = JsonString(call.body, "privateKeyType");
  if (!type.empty() && type != "TYPE_UNSPECIFIED" && type != kKeyFileType)
    return InvalidArgument("shunter makes key files only in JSON, not {}.", Quoted(type));
  ASSIGN_OR_RETURN(auth::RsaKey rsa, auth::MakeRsaKey());
  ASSIGN_OR_RETURN(const Key key, call.keys.Add(call.account, std::move(rsa), call.member));
  const Json file = {{"type", "service_account"},
                     {"project_id", call.project},
                     {"private_key_id", key.id},
                     {"private_key", key.rsa.private_pem},
                     {"client_email", call.account},
                     {"client_id", "shunter"},
                     {"token_uri", "https://oauth2.googleapis.com/token"}};
  Json answer = KeyJson(call, key);
  answer.update({{"privateKeyType", kKeyFileType},
                 {"privateKeyData", Base64Encode(DumpJson(file, 2) + "\n")}});
  return answer;
}

StatusOr<Json> UploadKey(const KeyCall& call) {
  ASSIGN_OR_RETURN(const std::string certificate, BytesIn(call, "publicKeyData"));
  ASSIGN_OR_RETURN(auth::RsaKey rsa, auth::RsaKeyOfCertificate(certificate));
  if (rsa.expiry <= NowNanos()) return InvalidArgument("The certificate has expired.");
  ASSIGN_OR_RETURN(const Key key, call.keys.Add(call.account, std::move(rsa), call.member));
  return KeyJson(call, key);
}

StatusOr<Json> ListKeys(const KeyCall& call) {
  const std::string wanted = call.request.Query("keyTypes");
  Json keys = Json::array();
  for (const Key& key : call.keys.List(call.account)) {
    Json described = KeyJson(call, key);
    if (wanted.empty() || described["keyType"] == wanted) keys.push_back(std::move(described));
  }
  return Json{{"keys", keys}};
}

StatusOr<Json> DeleteKey(const KeyCall& call) {
  const std::string id = BaseName(call.request.path);
  for (const Key& key : call.keys.List(call.account)) {
    if (key.id == id) RETURN_IF_ERROR(call.may_delete(key));
  }
  RETURN_IF_ERROR(call.keys.Delete(call.account, id));
  return Json::object();
}

StatusOr<Json> SignBlob(const KeyCall& call) {
  ASSIGN_OR_RETURN(const std::string payload, BytesIn(call, "payload"));
  ASSIGN_OR_RETURN(const auto signature, call.keys.Sign(call.account, payload, call.member));
  return Json{{"keyId", signature.key_id}, {"signedBlob", Base64Encode(signature.bytes)}};
}

// An account can do what its user can, so the caller's own token serves as the account's.
StatusOr<Json> GenerateAccessToken(const KeyCall& call) {
  const std::string authorization = call.request.Header("authorization");
  // Google's Python clients cannot read a fraction of a second here.
  const std::string expiry = FormatTimestamp(NowNanos() + kHour);
  return Json{{"accessToken", Trim(Cut(authorization, " ").second)},
              {"expireTime", Format("{}Z", Cut(expiry, ".").first)}};
}

struct KeyRoute {
  std::string_view method;
  std::string_view rest;
  StatusOr<Json> (*answer)(const KeyCall&);
};

// NOLINTBEGIN(modernize-use-designated-initializers): a table.
constexpr auto kKeyRoutes = std::to_array<KeyRoute>({
    {"POST", "/keys", CreateKey},
    {"POST", "/keys:upload", UploadKey},
    {"GET", "/keys", ListKeys},
    {"DELETE", "/keys/*", DeleteKey},
    {"POST", ":signBlob", SignBlob},
    {"POST", ":generateAccessToken", GenerateAccessToken},
});
// NOLINTEND(modernize-use-designated-initializers)

// Null if there is none.
const KeyRoute* KeyRouteOf(const http::Request& request) {
  const auto* found = std::ranges::find_if(kKeyRoutes, [&](const KeyRoute& route) {
    return route.method == request.method &&
           MatchesWildcard(request.path, Format("{}{}", kAccounts, route.rest));
  });
  return found == kKeyRoutes.end() ? nullptr : found;
}

}  // namespace

bool IsKeyRequest(const http::Request& request) { return KeyRouteOf(request) != nullptr; }

bool ChangesKeys(const http::Request& request) {
  return request.method != "GET" && KeyRouteOf(request)->rest.starts_with("/keys");
}

StatusOr<Json> AnswerKeyRequest(const http::Request& request, auth::ServiceAccountKeys& keys,
                                const std::string& member, const std::string& project,
                                const KeyCheck& may_delete) {
  constexpr size_t kLongestAddress = 254;
  const std::string_view tail = Cut(request.path, "/serviceAccounts/").second;
  const std::string account = PercentDecode(tail.substr(0, tail.find_first_of("/:")));
  if (!Contains(account, "@") || Contains(account, "/") || account.size() > kLongestAddress) {
    return InvalidArgument(
        "{} is not a service account's address. Any will do, such as signer@{}.iam."
        "gserviceaccount.com.",
        Quoted(account), project);
  }
  ASSIGN_OR_RETURN(Json body, request.ReadJson());
  return KeyRouteOf(request)->answer({.request = request,
                                      .keys = keys,
                                      .member = member,
                                      .project = project,
                                      .may_delete = may_delete,
                                      .account = account,
                                      .body = std::move(body)});
}

}  // namespace shunter::server
