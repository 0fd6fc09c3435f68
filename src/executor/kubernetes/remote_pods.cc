#include "executor/kubernetes/remote_pods.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "executor/engine/tool.h"
#include "net/address.h"
#include "node/programs.h"
#include "node/remote/bucket_mount.h"

namespace shunter::executor {
namespace {

constexpr const char* kMachineFolder = "/.shunter";
constexpr const char* kBootstrapFolder = "/.shunter-bootstrap";
constexpr const char* kBootstrapFile = "shunter-bootstrap";

Json MountsOfBothContainers() {
  return Json::array({{{"name", "shunter"}, {"mountPath", kMachineFolder}},
                      {{"name", "shunter-bootstrap"}, {"mountPath", kBootstrapFolder}}});
}

}  // namespace

std::string BootstrapName() {
  static const std::string kName =
      Format("shunter-bootstrap-{:.16}", Sha256(node::BootstrapProgram()));
  return kName;
}

Json BootstrapConfigMap() {
  return {{"immutable", true},
          {"binaryData", {{kBootstrapFile, Base64Encode(node::BootstrapProgram())}}}};
}

void AddRemoteVolumes(Json& volumes, Json& mounts) {
  for (const char* name : {"shunter", "shunter-gcs"})
    volumes.push_back({{"name", name}, {"emptyDir", Json::object()}});
  volumes.push_back({{"name", "shunter-bootstrap"},
                     {"configMap", {{"name", BootstrapName()}, {"defaultMode", 0555}}}});
  for (Json& mount : MountsOfBothContainers()) mounts.push_back(std::move(mount));
  // It is only a place to mount on, which an image with a read-only root could not make.
  mounts.push_back({{"name", "shunter-gcs"}, {"mountPath", "/gcs"}});
}

Strings BootstrapCommand(const node::RemoteLaunch& launch, size_t first,
                         const std::string& index_variable) {
  const Endpoint service = Endpoint::Parse(launch.address).value_or(Endpoint());
  Strings command = {JoinPath(kBootstrapFolder, kBootstrapFile),
                     "fetch",
                     service.host,
                     std::to_string(service.port),
                     std::string(remote::kProgramsPath),
                     launch.program_sha256};
  Append(command, node::RemoteCommand(JoinPath(kMachineFolder, node::kSupervisorFile),
                                      kMachineFolder, first, index_variable));
  return command;
}

Json TicketVariable(const node::AttemptSpec& spec) {
  return {{"name", node::kTicketVariable},
          {"valueFrom", {{"secretKeyRef", {{"name", spec.Id()}, {"key", kTicketKey}}}}}};
}

Json MounterContainer(const std::string& image) {
  const Json little = {{"cpu", "10m"}, {"memory", "32Mi"}};
  return {{"name", "gcs"},
          {"image", image},
          {"imagePullPolicy", "IfNotPresent"},
          {"command", Strings{JoinPath(kBootstrapFolder, kBootstrapFile), "mount",
                              JoinPath(kMachineFolder, remote::kMounterSocket)}},
          {"env", Json::array({{{"name", "NVIDIA_VISIBLE_DEVICES"}, {"value", "void"}}})},
          {"resources", {{"requests", little}, {"limits", {{"cpu", "1"}, {"memory", "64Mi"}}}}},
          {"securityContext", {{"privileged", true}, {"runAsUser", 0}, {"runAsNonRoot", false}}},
          {"volumeMounts", MountsOfBothContainers()}};
}

}  // namespace shunter::executor
