#include "executor/ray/ray_node.h"

#include <algorithm>
#include <cctype>
#include <csignal>

#include "api/auth/shell.h"
#include "base/crypto.h"
#include "base/process.h"
#include "base/secrets.h"
#include "executor/engine/tool.h"
#include "executor/ray/ray_programs.h"
#include "net/socket.h"
#include "node/gpus/gpu_check.h"

namespace shunter::executor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RayNode, is_head, head, address, name, group, gpus,
                                                gpu_model, gpus_on_trust, lost_after_seconds)

namespace {

constexpr size_t kLongestLabel = 63;

// Letters, digits and inner hyphens.
std::string AsRayLabel(std::string_view text) {
  std::string label(text.substr(0, kLongestLabel));
  std::ranges::replace_if(label, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  return ReplaceAll(Trim(label), " ", "-");
}

// Members' jobs get these, so they hold no credentials.
StringMap SoftwareOfShell() {
  StringMap variables = auth::MachineVariables(CurrentEnvironment());
  variables.erase("no_proxy");
  variables.erase(auth::kUpstreamProxyVariable);
  return VariablesFreeOfSecrets(std::move(variables));
}

Status WriteFilesForRay(const RayFolder& folder, const RayNode& node) {
  ASSIGN_OR_RETURN(const RayKeys keys, LoadRayKeys(folder));
  ASSIGN_OR_RETURN(const auth::KeyedCertificate own,
                   auth::IssueForAddress(keys.authority, node.address));
  for (const auto& [path, content] : StringMap{{folder.Token(), keys.token},
                                               {folder.Authority(), keys.authority.pem},
                                               {folder.Certificate(), own.pem},
                                               {folder.CertificateKey(), own.key_pem}}) {
    RETURN_IF_ERROR(WriteFile(path, content));
  }
  return ReplaceFile(folder.Node(), DumpJson(node), Durability::kSurvivesPowerLoss);
}

}  // namespace

RayKeys RayKeys::FromJson(const Json& json) {
  return {.token = JsonString(json, "token"),
          .authority = {.pem = JsonString(json, "authority"),
                        .key_pem = JsonString(json, "authorityKey")}};
}

Json RayKeys::ToJson() const {
  return {{"token", token}, {"authority", authority.pem}, {"authorityKey", authority.key_pem}};
}

Status CheckMachineName(std::string_view what, std::string_view name) {
  if (!name.empty() && ToLower(AsRayLabel(name)) == name) return OkStatus();
  return InvalidArgument(
      "{} cannot name a {}. Use up to {} lower-case letters and digits, with hyphens between them.",
      Quoted(name), what, kLongestLabel);
}

std::string OwnMachineName() {
  const std::string host = OwnHostName();
  const std::string name = ToLower(AsRayLabel(Cut(host, ".").first));
  return name.empty() ? "machine" : name;
}

StatusOr<RayKeys> LoadRayKeys(const RayFolder& folder) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(folder.Keys()));
  RayKeys keys = RayKeys::FromJson(ParseJsonObject(text).value_or(Json()));
  if (!keys.token.empty()) return keys;
  return DataLoss("{} is damaged. Remove it, and join the machines again.", folder.Keys());
}

Status StoreRayKeys(const RayFolder& folder, const RayKeys& keys) {
  RETURN_IF_ERROR(MakeFolders(folder.Path()));
  return ReplaceFile(folder.Keys(), DumpJson(keys.ToJson()), Durability::kSurvivesPowerLoss);
}

StatusOr<RayKeys> EnsureRayKeys(const RayFolder& folder) {
  if (Exists(folder.Keys())) return LoadRayKeys(folder);
  RayKeys keys{.token = RandomHex(32)};
  ASSIGN_OR_RETURN(keys.authority, auth::MakeClusterAuthority());
  RETURN_IF_ERROR(StoreRayKeys(folder, keys));
  return keys;
}

StatusOr<RayNode> LoadRayNode(const RayFolder& folder) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(folder.Node()));
  return ParseJsonAs<RayNode>(text);
}

StringMap RayVariables(const RayFolder& folder) {
  StringMap variables = SoftwareOfShell();
  // gRPC would send Ray's calls there.
  variables.erase("http_proxy");
  variables.erase("HTTP_PROXY");
  variables.insert({{"RAY_AUTH_MODE", "token"},
                    {"RAY_AUTH_TOKEN_PATH", folder.Token()},
                    // Without TLS, the token and each replica's ticket would travel in the clear.
                    {"RAY_USE_TLS", "1"},
                    {"RAY_TLS_CA_CERT", folder.Authority()},
                    {"RAY_TLS_SERVER_CERT", folder.Certificate()},
                    {"RAY_TLS_SERVER_KEY", folder.CertificateKey()},
                    {"RAY_USAGE_STATS_ENABLED", "0"},
                    // Ray would wait for replicas that nothing has asked to end.
                    {"RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S", "0"},
                    // Otherwise the patch level of Python must be the same too.
                    {"RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL", "minor"}});
  return variables;
}

std::optional<Fd> FindRayNode(const RayFolder& folder) {
  const auto pid = static_cast<pid_t>(ParseInt(ReadFile(folder.Pid()).value_or("")).value_or(0));
  if (pid <= 0) return std::nullopt;
  StatusOr<Fd> process = OpenPidFd(pid);
  // Only the lock tells that the id has not gone to another process.
  if (!process.ok() || !absl::IsUnavailable(TryLock(folder.Lock()).status())) return std::nullopt;
  return *std::move(process);
}

Status StartRayNode(const RayFolder& folder, RayNode node) {
  ASSIGN_OR_RETURN(Strings command, RayNodeCommand(folder));
  command.push_back(folder.Path());
  const StatusOr<Fd> lock = TryLock(folder.Lock());
  if (absl::IsUnavailable(lock.status()))
    return AlreadyExists("Ray is already running from {}.", folder.Path());
  RETURN_IF_ERROR(lock.status());
  RETURN_IF_ERROR(RemoveTree(folder.Pid()));
  node.gpu_model = AsRayLabel(node.gpu_model);
  RETURN_IF_ERROR(WriteFilesForRay(folder, node));

  StringMap variables = RayVariables(folder);
  StringMap software = SoftwareOfShell();
  if (node.gpus_on_trust && !node.gpus.empty()) software[node::kGpuCheckVariable] = "off";
  variables["SHUNTER_MACHINE_SOFTWARE"] = DumpJson(software);
  variables["SHUNTER_MACHINE_FOLDER"] = folder.Work();
  if (!node.gpus.empty()) variables["CUDA_VISIBLE_DEVICES"] = Join(node.gpus, ",");
  ASSIGN_OR_RETURN(Pipe ready, MakePipe());
  ASSIGN_OR_RETURN(const pid_t pid, Spawn({.command = command,
                                           .environment = variables,
                                           .fds = {-1, -1, -1, lock->Get(), ready.write.Get()},
                                           .new_session = true}));
  ready.write.Close();
  if (const int code = WaitForExit(pid); code != 0)
    return FailedPrecondition("{} exited with status {}.", ShellCommand(command), code);
  ASSIGN_OR_RETURN(const std::string complaint, ReadToEnd(ready.read.Get()));
  if (complaint.empty()) return OkStatus();
  return FailedPrecondition("Ray did not start. {} All that it said is in {}.",
                            LastWords(complaint), folder.Log());
}

Status StopRayNode(const RayFolder& folder) {
  const std::optional<Fd> keeper = FindRayNode(folder);
  if (!keeper) return OkStatus();
  for (const int signal : {SIGTERM, SIGKILL}) {
    SignalPidFd(*keeper, signal);
    if (WaitUntilReadable(keeper->Get(), NowNanos() + 15 * kSecond)) return OkStatus();
  }
  return Unavailable("Ray does not end. {} names its process.", folder.Pid());
}

}  // namespace shunter::executor
