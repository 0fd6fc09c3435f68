#include "executor/registry/registry.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "net/http/client.h"

namespace shunter::executor {
namespace {

#ifdef __aarch64__
constexpr std::string_view kArchitecture = "arm64";
#else
constexpr std::string_view kArchitecture = "amd64";
#endif

constexpr const char* kAccept =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json";
constexpr size_t kMaxDocumentBytes = size_t{8} << 20U;
constexpr int kMaxRedirects = 5;
constexpr Nanos kTimeout = 20 * kSecond;

bool IsDigest(std::string_view text) {
  return ConsumePrefix(text, "sha256:") && text.size() == 64 &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Reads NAME="VALUE" in a WWW-Authenticate header.
std::string ParameterOf(std::string_view challenge, std::string_view name) {
  return std::string(Cut(Cut(challenge, Format("{}=\"", name)).second, "\"").first);
}

std::string BasicHeader(const RegistryLogin& login) {
  return "Authorization: Basic " + Base64Encode(Format("{}:{}", login.user, login.password));
}

http::Network NetworkFor(bool on_loopback) {
  return on_loopback ? http::Network{.trusts_anyone = true} : http::NetworkOfShell();
}

// One repository of a registry, as one login sees it.
class Repository {
 public:
  Repository(ImageName image, RegistryLogin login)
      : image_(std::move(image)),
        login_(std::move(login)),
        on_loopback_(IsOnLoopback(image_.Path())),
        origin_("https://" +
                (image_.registry == "docker.io" ? "registry-1.docker.io" : image_.registry)),
        client_(NetworkFor(on_loopback_)) {}

  StatusOr<std::string> Digest() {
    // Docker Hub does not count a HEAD towards its limit on pulls.
    ASSIGN_OR_RETURN(const http::ClientResponse head, Fetch("HEAD", OwnManifest()));
    if (std::string digest = Lookup(head.headers, "docker-content-digest"); IsDigest(digest))
      return digest;
    ASSIGN_OR_RETURN(const http::ClientResponse manifest, Fetch("GET", OwnManifest()));
    return "sha256:" + Sha256(manifest.body);
  }

  StatusOr<ImageConfig> Config() {
    ASSIGN_OR_RETURN(const http::ClientResponse top, Fetch("GET", OwnManifest()));
    Json manifest = ParseJsonObject(top.body).value_or(Json());
    if (manifest.contains("manifests")) {
      ASSIGN_OR_RETURN(manifest, ManifestForThisMachine(manifest));
    }
    ASSIGN_OR_RETURN(const Json config, Document("blobs", JsonField(manifest, "config")));
    return ImageConfig::From("sha256:" + Sha256(top.body), JsonField(config, "config"));
  }

 private:
  std::string OwnManifest() const {
    return "manifests/" + (image_.digest.empty() ? image_.tag : image_.digest);
  }

  StatusOr<Json> ManifestForThisMachine(const Json& index) {
    for (const Json& entry : JsonField(index, "manifests")) {
      const Json& platform = JsonField(entry, "platform");
      if (platform.is_null() || (JsonString(platform, "os") == "linux" &&
                                 JsonString(platform, "architecture") == kArchitecture)) {
        return Document("manifests", entry);
      }
    }
    return NotFound("{} has no build of it for linux/{}.", image_.registry, kArchitecture);
  }

  StatusOr<Json> Document(std::string_view kind, const Json& descriptor) {
    const std::string digest = JsonString(descriptor, "digest");
    if (!IsDigest(digest))
      return FailedPrecondition("What {} has by that name is not an image.", image_.registry);
    ASSIGN_OR_RETURN(const http::ClientResponse response,
                     Fetch("GET", Format("{}/{}", kind, digest)));
    if ("sha256:" + Sha256(response.body) != digest)
      return DataLoss("What {} sent for {} has another digest.", image_.registry, digest);
    return ParseJsonObject(response.body);
  }

  // Any status but 200 is an error.
  StatusOr<http::ClientResponse> Fetch(const std::string& method, const std::string& path) {
    const auto send = [&] {
      return Follow(method, Format("{}/v2/{}/{}", origin_, image_.repository, path));
    };
    StatusOr<http::ClientResponse> response = send();
    if (!response.ok() && on_loopback_ && origin_.starts_with("https:")) {
      origin_ = "http://" + image_.registry;
      response = send();
    }
    if (response.ok() && response->status == 401) {
      RETURN_IF_ERROR(Authorize(Lookup(response->headers, "www-authenticate")));
      response = send();
    }
    return response.ok() && response->status != 200 ? ErrorFor(response->status) : response;
  }

  Status ErrorFor(int status) const {
    if (status == 401 || status == 403)
      return PermissionDenied("{} denies access to it, or does not have it.", image_.registry);
    if (status == 404) return NotFound("{} does not have it.", image_.registry);
    return Unavailable("{} answered {}.", image_.registry, status);
  }

  Status Authorize(const std::string& challenge) {
    const bool anonymous = login_.password.empty();
    if (!ToLower(challenge).starts_with("bearer")) {
      if (anonymous) return ErrorFor(401);
      authorization_ = BasicHeader(login_);
      return OkStatus();
    }
    const std::string realm = ParameterOf(challenge, "realm");
    if (!realm.starts_with("https://") && !on_loopback_)
      return FailedPrecondition("{} asks for a login without TLS.", image_.registry);
    const std::string url =
        Format("{}{}service={}&scope={}", realm, Contains(realm, "?") ? "&" : "?",
               PercentEncode(ParameterOf(challenge, "service")),
               PercentEncode(Format("repository:{}:pull", image_.repository)));
    ASSIGN_OR_RETURN(const http::ClientResponse response,
                     Send("GET", url, anonymous ? Strings() : Strings{BasicHeader(login_)}));
    if (response.status != 200) return ErrorFor(response.status);
    const Json grant = ParseJsonObject(response.body).value_or(Json());
    authorization_ = "Authorization: Bearer " +
                     JsonString(grant, grant.contains("token") ? "token" : "access_token");
    return OkStatus();
  }

  // Registries send for their blobs to object stores, which must not be shown the login.
  StatusOr<http::ClientResponse> Follow(const std::string& method, std::string url) {
    for (int redirects = 0;; ++redirects) {
      Strings headers = {kAccept};
      if (!authorization_.empty() && url.starts_with(origin_ + "/"))
        headers.push_back(authorization_);
      ASSIGN_OR_RETURN(http::ClientResponse response, Send(method, url, std::move(headers)));
      const std::string next = Lookup(response.headers, "location");
      if (response.status / 100 != 3 || next.empty() || redirects == kMaxRedirects) return response;
      url = next.starts_with('/') ? origin_ + next : next;
    }
  }

  StatusOr<http::ClientResponse> Send(const std::string& method, const std::string& url,
                                      Strings headers) {
    std::string body;
    const auto keep = [&](std::string_view bytes) {
      body += bytes;
      return body.size() <= kMaxDocumentBytes ? OkStatus()
                                              : OutOfRange("{} sends too much.", image_.registry);
    };
    const Nanos deadline = NowNanos() + kTimeout;
    StatusOr<http::ClientResponse> response =
        client_.Send({.method = method,
                      .url = url,
                      .headers = std::move(headers),
                      .download = keep,
                      .give_up = [&] { return NowNanos() > deadline; }});
    if (absl::IsCancelled(response.status()))
      return Unavailable("{} gave no answer in {}.", image_.registry, FormatDuration(kTimeout));
    if (response.ok()) response->body = std::move(body);
    return response;
  }

  const ImageName image_;
  const RegistryLogin login_;
  const bool on_loopback_;
  std::string origin_;
  std::string authorization_;
  http::Client client_;
};

template <typename T>
StatusOr<T> WithEachLogin(const ImageName& image, const RegistryLogins& logins,
                          StatusOr<T> (Repository::*read)()) {
  for (const RegistryLogin& login : logins) {
    StatusOr<T> result = (Repository(image, login).*read)();
    // Some registries deny that a repository exists to those who may not read it.
    if (!absl::IsPermissionDenied(result.status()) && !absl::IsNotFound(result.status()))
      return result;
  }
  return (Repository(image, {}).*read)();
}

}  // namespace

StatusOr<std::string> DigestInRegistry(const ImageName& image, const RegistryLogins& logins) {
  return WithEachLogin(image, logins, &Repository::Digest);
}

StatusOr<ImageConfig> ConfigInRegistry(const ImageName& image, const RegistryLogins& logins) {
  return WithEachLogin(image, logins, &Repository::Config);
}

}  // namespace shunter::executor
