#include "services/machines/joining.h"

#include "api/spec/engine_settings.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "executor/ray/ray_programs.h"

namespace shunter::machines {

StatusOr<std::string> JoinLine(const executor::RayFolder& folder, const std::string& listen,
                               const std::string& fingerprint) {
  StatusOr<Endpoint> address = spec::ParseListenAddress(listen);
  if (!address.ok()) {
    return FailedPrecondition(
        "Other machines cannot reach the service. Start it with --listen, as in `shunter serve "
        "--executor ray --listen :8443`.");
  }
  ASSIGN_OR_RETURN(const executor::RayKeys keys, executor::LoadRayKeys(folder));
  ASSIGN_OR_RETURN(const executor::RayNode head, executor::LoadRayNode(folder));
  Strings words = {"shunter", "join", spec::TeamUrl(listen)};
  if (!fingerprint.empty()) {
    // A bare machine may not know this one's name, and no certificate asks for it.
    if (address->host.empty() || address->host == "0.0.0.0") address->host = head.address;
    words = {"shunter", "join", "https://" + address->Text(), "--fingerprint", fingerprint};
  }
  return Format("{}={} {}", kJoinTokenVariable,
                MakeJoinToken(keys.token, NowNanos() + kLifeOfJoinToken), ShellCommand(words));
}

std::string MakeJoinToken(const std::string& ray_token, Nanos end) {
  const std::string claim = Format("join.{}", end / kSecond);
  const auto signature = HmacSha256(ray_token, claim);
  return Format("{}.{:.32}", claim, HexEncode(std::string(signature.begin(), signature.end())));
}

Status CheckJoinToken(const std::string& ray_token, std::string_view token, Nanos now) {
  const int64_t seconds = ParseInt(Cut(Cut(token, ".").second, ".").first).value_or(0);
  const bool is_time = seconds > 0 && seconds < kNever / kSecond;
  if (!is_time || !SecretsEqual(token, MakeJoinToken(ray_token, seconds * kSecond))) {
    return Unauthenticated(
        "That is not a join token of this service's. An administrator's `shunter machines add` "
        "prints the line to run.");
  }
  if (now <= seconds * kSecond) return OkStatus();
  return Unauthenticated("The join token has expired. `shunter machines add` prints a new line.");
}

StatusOr<Json> AdmitMachine(executor::RayCluster& cluster, std::string_view token,
                            const Json& request) {
  ASSIGN_OR_RETURN(const executor::RayKeys keys, executor::LoadRayKeys(cluster.Folder()));
  RETURN_IF_ERROR(CheckJoinToken(keys.token, token, NowNanos()));
  ASSIGN_OR_RETURN(const std::string version, executor::RayVersion());
  if (const std::string other = JsonString(request, "version"); other != version) {
    return FailedPrecondition(
        "The service has {}, and this machine has {}. Ray needs the same on both: run `pip install "
        "ray=={}` with that Python.",
        version, Quoted(other), Split(version, ' ').at(1));
  }
  ASSIGN_OR_RETURN(const executor::RayMachines machines, cluster.AskForMachines());
  for (const executor::RayMachine& machine : machines) {
    if (machine.alive && machine.name == JsonString(request, "name")) {
      return AlreadyExists("The machine at {} is already called {}. Choose another with --name.",
                           machine.address, machine.name);
    }
  }
  ASSIGN_OR_RETURN(const executor::RayNode head, executor::LoadRayNode(cluster.Folder()));
  return Json{
      {"head", head.head}, {"lostAfterSeconds", head.lost_after_seconds}, {"keys", keys.ToJson()}};
}

}  // namespace shunter::machines
