#include "client/credentials.h"

#include <algorithm>

#include "api/auth/rsa.h"
#include "api/spec/document.h"
#include "api/spec/source_text.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/process.h"
#include "client/connection.h"
#include "client/gcloud_config.h"

namespace shunter::client {
namespace {

constexpr const char* kScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kImpersonated = "impersonated_service_account";
// Not one of Google's types: the stand-in for a file where there is none.
constexpr const char* kMetadataServer = "metadata_server";
constexpr std::string_view kLogIn = "`gcloud auth application-default login`";

struct Grant {
  std::string token;
  Nanos lifetime = 0;
};

std::string TokenUrlOf(const Json& file) {
  const std::string url = JsonString(file, "token_uri");
  return url.empty() ? "https://oauth2.googleapis.com/token" : url;
}

StatusOr<std::string> AssertionOf(const Json& file) {
  const int64_t now = NowNanos() / kSecond;
  const Json header = {
      {"alg", "RS256"}, {"typ", "JWT"}, {"kid", JsonString(file, "private_key_id")}};
  const Json claims = {{"iss", JsonString(file, "client_email")},
                       {"scope", kScope},
                       {"aud", TokenUrlOf(file)},
                       {"iat", now},
                       {"exp", now + 3600}};
  const std::string text =
      Format("{}.{}", Base64UrlEncode(DumpJson(header)), Base64UrlEncode(DumpJson(claims)));
  const auto signature = auth::SignWithRsa(JsonString(file, "private_key"), text);
  if (!signature.ok())
    return Unauthenticated("Its private_key cannot be read. Download the key again.");
  return Format("{}.{}", text, Base64UrlEncode(*signature));
}

StatusOr<Json> Ask(const http::Network& network, http::ClientRequest request,
                   const Notifier& notify) {
  http::Client client(network);
  ASSIGN_OR_RETURN(const auto answer, SendWithBackoff(client, std::move(request), notify));
  Json body = ParseJsonObject(answer.body).value_or(Json());
  if (answer.status == 200) return body;
  if (answer.status >= 500 || answer.status == 429) return ErrorOf(answer);
  const std::string reason =
      Format("{} {}", JsonString(body, "error"), JsonString(body, "error_description"));
  return Unauthenticated("{}", Trim(reason).empty() ? MessageOf(ErrorOf(answer)) : reason);
}

StatusOr<Grant> GrantIn(const StatusOr<Json>& answer) {
  RETURN_IF_ERROR(answer.status());
  const int64_t seconds = std::clamp<int64_t>(JsonInt(*answer, "expires_in"), 0, 86400);
  return Grant{.token = JsonString(*answer, "access_token"), .lifetime = seconds * kSecond};
}

StatusOr<Grant> Exchange(const Json& file, const StringMap& form, const Notifier& notify) {
  Strings fields;
  for (const auto& [name, value] : form) fields.push_back(name + "=" + PercentEncode(value));
  return GrantIn(Ask(http::NetworkOfShell(),
                     {.method = "POST", .url = TokenUrlOf(file), .body = Join(fields, "&")},
                     notify));
}

StatusOr<Grant> Fetch(const Json& file, const Notifier& notify);

StatusOr<Grant> Impersonate(const Json& file, const Notifier& notify) {
  ASSIGN_OR_RETURN(const Grant source, Fetch(JsonField(file, "source_credentials"), notify));
  Json body = {{"scope", Json::array({kScope})}, {"lifetime", "3600s"}};
  for (const Json& delegate : JsonField(file, "delegates")) {
    const std::string name = delegate.is_string() ? delegate.get<std::string>() : "";
    body["delegates"].push_back(Contains(name, "/") ? name : "projects/-/serviceAccounts/" + name);
  }
  ASSIGN_OR_RETURN(
      const Json answer,
      Ask(http::NetworkOfShell(),
          {.method = "POST",
           .url = JsonString(file, "service_account_impersonation_url"),
           .headers = {"Authorization: Bearer " + source.token, "Content-Type: application/json"},
           .body = DumpJson(body)},
          notify));
  return Grant{.token = JsonString(answer, "accessToken"), .lifetime = kHour};
}

StatusOr<Grant> Fetch(const Json& file, const Notifier& notify) {
  const std::string type = JsonString(file, "type");
  if (type == kImpersonated) return Impersonate(file, notify);
  if (type == "authorized_user") {
    return Exchange(file,
                    {{"grant_type", "refresh_token"},
                     {"client_id", JsonString(file, "client_id")},
                     {"client_secret", JsonString(file, "client_secret")},
                     {"refresh_token", JsonString(file, "refresh_token")}},
                    notify);
  }
  if (type == "service_account") {
    ASSIGN_OR_RETURN(const std::string assertion, AssertionOf(file));
    return Exchange(
        file,
        {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}, {"assertion", assertion}},
        notify);
  }
  if (type == kMetadataServer) {
    return GrantIn(
        Ask({.proxy = ""},
            {.url = Format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                           JsonString(file, "host")),
             .headers = {"Metadata-Flavor: Google"}},
            notify));
  }
  return Unauthenticated("Their type is {}; shunter reads authorized_user, service_account and {}.",
                         Quoted(type), kImpersonated);
}

// The parser's own message could quote a secret.
StatusOr<Json> ReadCredentials(const std::string& path) {
  const StatusOr<std::string> bytes = ReadFile(path, spec::kLargestDocument);
  if (!bytes.ok()) return Unauthenticated("The credentials: {}", MessageOf(bytes.status()));
  spec::Diagnostics ignored;
  StatusOr<Json> file = ParseJsonObject(spec::DecodeSource(*bytes, ignored).value_or(""));
  if (file.ok()) return file;
  return Unauthenticated("{} is not a JSON file of credentials. Download it again, or run {}.",
                         path, kLogIn);
}

// gcloud's property is a chain of accounts, the last of which is the one to be.
Json WithImpersonation(Json file) {
  Strings chain = Split(GcloudProperty("auth", "impersonate_service_account"), ',');
  const std::string account = chain.back();
  if (account.empty() || Contains(JsonString(file, "service_account_impersonation_url"), account))
    return file;
  chain.pop_back();
  return {{"type", kImpersonated},
          {"source_credentials", std::move(file)},
          {"delegates", chain},
          {"service_account_impersonation_url",
           Format("https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"
                  "{}:generateAccessToken",
                  account)}};
}

}  // namespace

StatusOr<Credentials> Credentials::Find(bool use_metadata_server) {
  std::string path = GetEnv("GOOGLE_APPLICATION_CREDENTIALS");
  if (const std::string usual = GcloudFolder() + "/application_default_credentials.json";
      path.empty() && Exists(usual))
    path = usual;
  if (!path.empty()) {
    ASSIGN_OR_RETURN(Json file, ReadCredentials(path));
    return Credentials(WithImpersonation(std::move(file)), path);
  }
  std::string host = GetEnv("GCE_METADATA_HOST");
  if (!use_metadata_server && (host.empty() || ToLower(GetEnv("NO_GCE_CHECK")) == "true")) {
    return Unauthenticated(
        "There are no credentials for Google. Run {}, or set GOOGLE_APPLICATION_CREDENTIALS. On "
        "Google Cloud, set vertex.metadataServer in the configuration.",
        kLogIn);
  }
  if (host.empty()) host = "metadata.google.internal";
  return Credentials(WithImpersonation({{"type", kMetadataServer}, {"host", host}}),
                     "the metadata server " + host);
}

StatusOr<std::string> Credentials::Token(const Notifier& notify) {
  if (NowNanos() < good_until_) return token_;
  const Nanos asked = NowNanos();
  StatusOr<Grant> grant = Fetch(file_, notify);
  if (grant.ok() &&
      (grant->token.empty() || grant->token.find_first_of("\r\n") != std::string::npos))
    grant = Unauthenticated("The answer held no token.");
  if (absl::IsUnauthenticated(grant.status())) {
    return Unauthenticated("The credentials of {} do not work: {} {} makes new ones.", source_,
                           MessageOf(grant.status()), kLogIn);
  }
  RETURN_IF_ERROR(grant.status());
  token_ = grant->token;
  good_until_ = asked + grant->lifetime - std::min(grant->lifetime / 2, 5 * kMinute);
  return token_;
}

std::string Credentials::QuotaProject() const {
  const std::string chosen = GetEnv("GOOGLE_CLOUD_QUOTA_PROJECT");
  return chosen.empty() ? JsonString(file_, "quota_project_id") : chosen;
}

}  // namespace shunter::client
