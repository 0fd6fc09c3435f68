#pragma once

#include <optional>
#include <string>

#include "api/auth/certificates.h"
#include "base/file.h"
#include "base/json.h"
#include "executor/ray/ray_folder.h"

// Ray on this machine: the head of a service, or a machine that has joined one.
namespace shunter::executor {

inline constexpr std::string_view kDefaultGroup = "default";

// Whoever has these can run any code on every machine of the cluster.
struct RayKeys {
  std::string token;
  auth::KeyedCertificate authority;

  static RayKeys FromJson(const Json& json);
  Json ToJson() const;
};

// Stored as JSON: only add fields.
struct RayNode {
  bool is_head = false;
  // "ADDRESS:PORT".
  std::string head;
  // By which the others reach this machine.
  std::string address;
  std::string name;
  std::string group;
  // As CUDA names them.
  Strings gpus;
  std::string gpu_model;
  // There is no nvidia-smi to check them with.
  bool gpus_on_trust = false;
  // The head's, which the others are told when they join.
  int64_t lost_after_seconds = 0;
};

// Ray's labels and Vertex's ids both take such a name. `what` is "machine" or "group".
Status CheckMachineName(std::string_view what, std::string_view name);
// The host's name, made into one.
std::string OwnMachineName();

StatusOr<RayKeys> LoadRayKeys(const RayFolder& folder);
Status StoreRayKeys(const RayFolder& folder, const RayKeys& keys);
// They last, so that machines come back by themselves to a head that has started again.
StatusOr<RayKeys> EnsureRayKeys(const RayFolder& folder);
// NOT_FOUND if Ray has never been started there.
StatusOr<RayNode> LoadRayNode(const RayFolder& folder);

// What a process needs to reach a cluster of shunter's, from a machine of it.
StringMap RayVariables(const RayFolder& folder);

// The process that keeps Ray running, as a pidfd; nothing if there is none.
std::optional<Fd> FindRayNode(const RayFolder& folder);
// Returns once Ray runs. It outlives this process, and replicas get this process's software.
Status StartRayNode(const RayFolder& folder, RayNode node);
// Replicas that are running get SIGTERM. OK if Ray does not run.
Status StopRayNode(const RayFolder& folder);

}  // namespace shunter::executor
