#include "client/logins.h"

#include "api/auth/named_tokens.h"
#include "base/process.h"
#include "net/address.h"

namespace shunter::client {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Login, url, token, fingerprint, roots_pem)

namespace {

// Not beside SHUNTER_CONFIG, which may be a file that a project shares.
std::string LoginsFolder() {
  const std::string folder = GetEnv("XDG_CONFIG_HOME");
  return (folder.empty() ? GetEnv("HOME") + "/.config" : folder) + "/shunter/logins";
}

std::string FileOf(const std::string& name) { return LoginFolder(name) + "/login.json"; }

http::Network NetworkOf(const Login& login) {
  http::Network network = http::NetworkOfShell();
  network.pinned_key = login.fingerprint;
  network.trust_pem = login.roots_pem;
  return network;
}

}  // namespace

StatusOr<Login> LoginTo(const std::string& url, const std::string& fingerprint,
                        const std::string& roots_file) {
  const std::optional<Url> parsed = Url::Parse(url, "https");
  if (!parsed || Contains(url, " ") || parsed->scheme != "https" || !parsed->credentials.empty() ||
      (!parsed->rest.empty() && parsed->rest != "/"))
    return InvalidArgument("Give the service as https://HOST:PORT, not {}.", Quoted(url));
  // libcurl would take anything else for a file's name.
  if (!fingerprint.empty() && !fingerprint.starts_with("sha256//"))
    return InvalidArgument("A fingerprint begins with sha256//, as `shunter status` shows it.");
  Login login{.url = "https://" + parsed->endpoint.Text(), .fingerprint = fingerprint};
  if (roots_file.empty()) return login;
  ASSIGN_OR_RETURN(login.roots_pem, ReadFile(roots_file, size_t{4} << 20U));
  if (!Contains(login.roots_pem, "-----BEGIN CERTIFICATE-----"))
    return InvalidArgument("{} holds no certificate in PEM.", roots_file);
  return login;
}

Strings LoginNames() {
  Strings names = ListFolder(LoginsFolder()).value_or(Strings());
  std::erase_if(names, [](const std::string& name) { return !Exists(FileOf(name)); });
  return names;
}

std::string LoginFolder(const std::string& name) { return Format("{}/{}", LoginsFolder(), name); }

StatusOr<Login> LoadLogin(const std::string& name) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(FileOf(name)));
  StatusOr<Login> login = ParseJsonAs<Login>(text);
  return login.ok() ? login : DataLoss("{} is damaged. Run `shunter login` again.", FileOf(name));
}

Status StoreLogin(const std::string& name, const Login& login) {
  RETURN_IF_ERROR(MakeFolders(LoginFolder(name)));
  return ReplaceFile(FileOf(name), DumpJson(login, 2), Durability::kSurvivesPowerLoss);
}

TeamConnection::TeamConnection(Login login) : login_(std::move(login)), http_(NetworkOf(login_)) {}

std::string TeamConnection::Member() const { return auth::NamedTokens::NameIn(login_.token); }

StatusOr<http::ClientResponse> TeamConnection::Send(http::ClientRequest request) {
  request.url.insert(0, login_.url);
  request.headers.push_back("Authorization: Bearer " + login_.token);
  ASSIGN_OR_RETURN(http::ClientResponse response, http_.Send(request));
  if (response.status >= 400) return ErrorOf(response);
  return response;
}

}  // namespace shunter::client
