#include "api/auth/client_setup.h"

#include <algorithm>

#include "base/json.h"

namespace shunter::auth {
namespace {

// Clients match these entries as suffixes, some without regard to dots.
bool CouldMatchGoogle(std::string_view entry) {
  std::string suffix = ToLower(Cut(entry, ":").first);
  if (entry.starts_with("::")) return false;
  suffix.erase(0, suffix.find_first_not_of("*."));
  if (suffix.ends_with('.')) suffix.pop_back();
  return suffix.ends_with("googleapis.com") || std::string_view("googleapis.com").ends_with(suffix);
}

std::string NoProxy(const Strings& direct_hosts) {
  // The last must not go to the user's HTTP proxy. node/trust answers for it.
  Strings hosts = {"localhost", "127.0.0.1", "::1", "metadata.google.internal."};
  for (const std::string& entry : direct_hosts) {
    const std::string host(Trim(entry));
    if (!CouldMatchGoogle(host) && std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  }
  return Join(hosts, ",");
}

}  // namespace

StringMap ClientVariables(const ClientSetup& setup) {
  const std::string url = "http://" + setup.address;
  StringMap variables = {
      {"SHUNTER_URL", url},
      {"SHUNTER_TOKEN", setup.token},
      {"SHUNTER_UPSTREAM_PROXY", setup.upstream_proxy},
      {"GOOGLE_APPLICATION_CREDENTIALS", setup.files_folder + "/credentials.json"},
      {"GOOGLE_CLOUD_PROJECT", setup.project},
      {"GOOGLE_CLOUD_REGION", setup.region},
      {"CLOUDSDK_CONFIG", setup.gcloud_folder},
      {"CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", setup.files_folder + "/token"},
      {"BOTO_CONFIG", setup.files_folder + "/boto"},
      // Without this gcsfs ignores the proxy.
      {"FSSPEC_GCS", R"({"session_kwargs":{"trust_env":true}})"},
      {"NO_GCE_CHECK", "True"},
      {"CLOUDSDK_CORE_CHECK_GCE_METADATA", "false"},
  };
  if (setup.remote) {
    variables["SHUNTER_URL"] = "https://aiplatform.googleapis.com";
    variables["SHUNTER_PROXY"] = url;
  }
  const auto set_all = [&](std::initializer_list<const char*> names, const std::string& value) {
    for (const char* name : names) variables[name] = value;
  };
  set_all({"https_proxy", "HTTPS_PROXY", "grpc_proxy"}, url);
  set_all({"no_proxy", "NO_PROXY", "no_grpc_proxy"}, NoProxy(setup.direct_hosts));
  set_all(
      {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE",
       "HTTPLIB2_CA_CERTS", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "TENSORSTORE_CA_BUNDLE"},
      setup.trust_bundle);
  // A closed port, so that no client asks a cloud's metadata address for real credentials.
  set_all({"GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"}, "127.0.0.1:9");
  set_all({"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING", "CLOUDSDK_SURVEY_DISABLE_PROMPTS",
           "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK"},
          "true");
  return variables;
}

std::string CredentialsFile(const std::string& token) {
  return DumpJson({{"type", "authorized_user"},
                   {"client_id", "shunter"},
                   {"client_secret", "shunter"},
                   {"refresh_token", token}});
}

StringMap ClientFiles(const ClientSetup& setup) {
  const std::string boto = Format(
      "[Credentials]\ngs_oauth2_refresh_token = {}\n"
      "[OAuth2]\nclient_id = shunter\nclient_secret = shunter\n"
      "[Boto]\nca_certificates_file = {}\n"
      "[GSUtil]\nsoftware_update_check_period = 0\ndefault_project_id = {}\nstate_dir = "
      "{}/gsutil\n",
      setup.token, ReplaceAll(setup.trust_bundle, "%", "%%"), setup.project,
      ReplaceAll(setup.files_folder, "%", "%%"));
  return {
      {"credentials.json", CredentialsFile(setup.token)}, {"token", setup.token}, {"boto", boto}};
}

const Strings& ConflictingVariables() {
  static const Strings kNames = {"BOTO_PATH",
                                 "CLOUDSDK_ACTIVE_CONFIG_NAME",
                                 "CLOUDSDK_AUTH_ACCESS_TOKEN",
                                 "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE",
                                 "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT",
                                 "CLOUDSDK_PROXY_ADDRESS",
                                 "CLOUDSDK_PROXY_PORT",
                                 "CLOUDSDK_PROXY_TYPE",
                                 "STORAGE_EMULATOR_HOST"};
  return kNames;
}

}  // namespace shunter::auth
