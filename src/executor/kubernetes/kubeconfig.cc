#include "executor/kubernetes/kubeconfig.h"

#include "base/encoding.h"
#include "base/process.h"
#include "executor/engine/tool.h"
#include "net/address.h"

namespace shunter::executor {
namespace {

constexpr std::string_view kServiceAccount = "/var/run/secrets/kubernetes.io/serviceaccount";
constexpr Nanos kLongestUse = 5 * kMinute;

// A cluster, user or context, and the folder that its relative paths start from.
struct Entry {
  Json value;
  std::string folder;

  std::string PathOf(const std::string& path) const {
    return path.starts_with('/') ? path : Format("{}/{}", folder, path);
  }

  // From KEY-data, or from the file that KEY names.
  StatusOr<std::string> Content(const std::string& key) const {
    if (const std::string data = JsonString(value, key + "-data"); !data.empty()) {
      if (std::optional<std::string> bytes = Base64Decode(Trim(data))) return *std::move(bytes);
      return FailedPrecondition("{}-data in the kubeconfig is not base64.", key);
    }
    if (JsonString(value, key).empty()) return "";
    StatusOr<std::string> bytes = ReadFile(PathOf(JsonString(value, key)));
    if (bytes.ok()) return bytes;
    return FailedPrecondition("The kubeconfig's {}: {}", key, MessageOf(bytes.status()));
  }
};

// Of several files, the first to name a thing has its way.
class Kubeconfig {
 public:
  Status Add(const std::string& path, const MapReader& read) {
    ASSIGN_OR_RETURN(Json content, read(path));
    if (current_.empty()) current_ = JsonString(content, "current-context");
    files_.push_back({.value = std::move(content), .folder = ParentOf(AbsolutePath(path))});
    paths_.push_back(AbsolutePath(path));
    return OkStatus();
  }

  bool IsEmpty() const { return files_.empty(); }
  const Strings& Paths() const { return paths_; }
  const std::string& Current() const { return current_; }

  StatusOr<Entry> Find(const std::string& kind, const std::string& name) const {
    Strings known;
    for (const Entry& file : files_) {
      for (const Json& item : JsonField(file.value, kind + "s")) {
        if (JsonString(item, "name") == name)
          return Entry{.value = JsonField(item, kind), .folder = file.folder};
        known.push_back(JsonString(item, "name"));
      }
    }
    return FailedPrecondition(
        "{} has no {}. It has: {}.", Join(paths_, " and "),
        name.empty() ? "current " + kind : Format("{} {}", kind, Quoted(name)),
        known.empty() ? "none" : Join(known, ", "));
  }

 private:
  std::vector<Entry> files_;
  Strings paths_;
  std::string current_;
};

// As GKE, EKS and AKS have it.
Status RunPlugin(const Entry& user, ClusterAccess& access) {
  const Json& plugin = JsonField(user.value, "exec");
  const std::string program = JsonString(plugin, "command");
  ToolCall call{.command = {Contains(program, "/") ? user.PathOf(program) : program},
                .environment = CurrentEnvironment()};
  for (const Json& word : JsonField(plugin, "args"))
    call.command.push_back(word.is_string() ? word.get<std::string>() : DumpJson(word));
  for (const Json& variable : JsonField(plugin, "env"))
    (*call.environment)[JsonString(variable, "name")] = JsonString(variable, "value");
  (*call.environment)["KUBERNETES_EXEC_INFO"] =
      DumpJson({{"apiVersion", JsonString(plugin, "apiVersion")},
                {"kind", "ExecCredential"},
                {"spec", {{"interactive", false}}}});
  ASSIGN_OR_RETURN(const ToolResult result, RunTool(call));
  const Json status = JsonField(ParseJsonObject(result.output).value_or(Json()), "status");
  if (result.exit_code != 0 || !status.is_object())
    return Unavailable("The kubeconfig's {} gives no credentials. {}", program, result.Complaint());
  access.token = JsonString(status, "token");
  if (status.contains("clientCertificateData")) {
    access.network.certificate_pem = JsonString(status, "clientCertificateData");
    access.network.key_pem = JsonString(status, "clientKeyData");
  }
  if (const std::optional<Nanos> end = ParseTimestamp(JsonString(status, "expirationTimestamp")))
    access.expiry = *end - (10 * kSecond);
  return OkStatus();
}

Status AddUser(const Entry& user, bool with_plugin, ClusterAccess& access) {
  if (user.value.contains("auth-provider") || user.value.contains("username")) {
    return FailedPrecondition(
        "The kubeconfig's user has an auth-provider or a password. Use a token, a certificate or "
        "an exec plugin.");
  }
  ASSIGN_OR_RETURN(access.network.certificate_pem, user.Content("client-certificate"));
  ASSIGN_OR_RETURN(access.network.key_pem, user.Content("client-key"));
  ASSIGN_OR_RETURN(const std::string token, user.Content("tokenFile"));
  access.token = token.empty() ? JsonString(user.value, "token") : std::string(Trim(token));
  if (with_plugin && JsonField(user.value, "exec").is_object()) return RunPlugin(user, access);
  return OkStatus();
}

StatusOr<ClusterAccess> InCluster() {
  const std::string host = GetEnv("KUBERNETES_SERVICE_HOST");
  const auto read = [](std::string_view name) {
    return std::string(Trim(ReadFile(Format("{}/{}", kServiceAccount, name)).value_or("")));
  };
  if (host.empty() || read("token").empty()) {
    return FailedPrecondition(
        "There is no kubeconfig, and this is no pod with a service account. Set KUBECONFIG, or "
        "kubernetes.kubeconfig in the configuration.");
  }
  const int64_t port = ParseInt(GetEnv("KUBERNETES_SERVICE_PORT")).value_or(443);
  return ClusterAccess{
      .server = "https://" + Endpoint{.host = host, .port = static_cast<int>(port)}.Text(),
      .default_namespace = read("namespace"),
      .network = {.trust_pem = read("ca.crt")},
      .token = read("token"),
      .expiry = NowNanos() + kMinute};
}

}  // namespace

StatusOr<ClusterAccess> FindClusterAccess(const Strings& files, const std::string& context,
                                          const MapReader& read, bool with_plugin) {
  Kubeconfig config;
  const std::string listed = GetEnv("KUBECONFIG");
  for (const std::string& path :
       files.empty() ? Split(listed.empty() ? GetEnv("HOME") + "/.kube/config" : listed, ':')
                     : files) {
    if (Exists(path)) RETURN_IF_ERROR(config.Add(path, read));
  }
  if (config.IsEmpty() && !files.empty())
    return FailedPrecondition("There is no kubeconfig at {}.", JoinAlternatives(files));
  if (config.IsEmpty()) return InCluster();

  const std::string& context_name = context.empty() ? config.Current() : context;
  ASSIGN_OR_RETURN(const Entry chosen, config.Find("context", context_name));
  ASSIGN_OR_RETURN(const Entry cluster,
                   config.Find("cluster", JsonString(chosen.value, "cluster")));
  ClusterAccess access{
      .files = config.Paths(),
      .context = context_name,
      .server = JsonString(cluster.value, "server"),
      .default_namespace = JsonString(chosen.value, "namespace"),
      .network = {.proxy = JsonString(cluster.value, "proxy-url"),
                  .trusts_anyone = JsonField(cluster.value, "insecure-skip-tls-verify") == true},
      .expiry = NowNanos() + kLongestUse};
  while (access.server.ends_with('/')) access.server.pop_back();
  if (!access.server.starts_with("http"))
    return FailedPrecondition("The kubeconfig's server, {}, is no URL.", Quoted(access.server));
  ASSIGN_OR_RETURN(access.network.trust_pem, cluster.Content("certificate-authority"));
  if (const std::string name = JsonString(chosen.value, "user"); !name.empty()) {
    ASSIGN_OR_RETURN(const Entry user, config.Find("user", name));
    RETURN_IF_ERROR(AddUser(user, with_plugin, access));
  }
  return access;
}

std::string NamespaceIn(const ClusterAccess& access, const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  return access.default_namespace.empty() ? "default" : access.default_namespace;
}

}  // namespace shunter::executor
