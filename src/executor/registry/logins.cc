#include "executor/registry/logins.h"

#include "base/encoding.h"
#include "base/process.h"
#include "executor/engine/tool.h"

namespace shunter::executor {
namespace {

constexpr const char* kHubKey = "https://index.docker.io/v1/";

// A key is a host, which may have wildcards, with or without a scheme and a repository's start.
bool Covers(std::string_view key, const ImageName& image) {
  if (Contains(key, "://")) key = Cut(key, "://").second;
  if (key.ends_with('/')) key.remove_suffix(1);
  auto [host, path] = Cut(key, "/");
  if (host == "index.docker.io") host = "docker.io";
  return MatchesWildcard(image.registry, host) &&
         (path.empty() || path == "v1" || path == "v2" ||
          (image.repository + "/").starts_with(Format("{}/", path)));
}

RegistryLogin LoginIn(const Json& entry) {
  RegistryLogin login{.user = JsonString(entry, "username"),
                      .password = JsonString(entry, "password")};
  if (const std::string pair = Base64Decode(JsonString(entry, "auth")).value_or(""); !pair.empty())
    std::tie(login.user, login.password) = Cut(pair, ":");
  if (login.password.empty()) login.password = JsonString(entry, "identitytoken");
  return login;
}

void AskHelper(const Json& config, const ImageName& image, RegistryLogins& logins) {
  const std::string key = image.registry == "docker.io" ? kHubKey : image.registry;
  std::string helper = JsonString(JsonField(config, "credHelpers"), key);
  if (helper.empty()) helper = JsonString(config, "credsStore");
  if (helper.empty()) return;
  const StatusOr<ToolResult> result = RunTool(
      {.command = {"docker-credential-" + helper, "get"}, .input = key, .patience = 20 * kSecond});
  if (!result.ok() || result->exit_code != 0) return;
  const Json answer = ParseJsonObject(result->output).value_or(Json());
  logins.push_back(
      {.user = JsonString(answer, "Username"), .password = JsonString(answer, "Secret")});
}

Strings LoginFiles() {
  const std::string home = GetEnv("HOME");
  const std::string docker = GetEnv("DOCKER_CONFIG");
  Strings files = {GetEnv("REGISTRY_AUTH_FILE"), home + "/.apptainer/docker-config.json",
                   home + "/.config/containers/auth.json",
                   (docker.empty() ? home + "/.docker" : docker) + "/config.json"};
  if (const std::string runtime = GetEnv("XDG_RUNTIME_DIR"); !runtime.empty())
    files.push_back(runtime + "/containers/auth.json");
  return files;
}

}  // namespace

void AddLogins(const Json& auths, const ImageName& image, RegistryLogins& logins) {
  for (const auto& entry : auths.items()) {
    if (!Covers(entry.key(), image)) continue;
    if (RegistryLogin login = LoginIn(entry.value()); !login.password.empty())
      logins.push_back(std::move(login));
  }
}

RegistryLogins OwnLogins(const ImageName& image) {
  RegistryLogins logins;
  for (const std::string& file : LoginFiles()) {
    const Json config = ParseJsonObject(ReadFile(file).value_or("")).value_or(Json());
    AddLogins(JsonField(config, "auths"), image, logins);
    AskHelper(config, image, logins);
  }
  return logins;
}

}  // namespace shunter::executor
