#pragma once

#include <functional>
#include <map>
#include <string>

#include "api/rpc/method_table.h"
#include "executor/ray/ray_cluster.h"
#include "net/http/message.h"

namespace shunter::machines {

// The machines of the service's Ray cluster: shunter's own routes, and their groups as Vertex's
// PersistentResources. Thread-safe.
class MachineService {
 public:
  struct Parts {
    std::string attempts_folder;
    // Null unless the executor is Ray.
    std::function<executor::RayCluster*()> cluster;
    // Of the team's address.
    std::string listen;
    std::function<std::string()> fingerprint;
  };

  explicit MachineService(Parts parts) : parts_(std::move(parts)) {}

  // In persistent_resources.cc.
  void AddMethods(rpc::MethodTable& methods) const;
  // For a job's persistentResourceId, which only Ray heeds.
  Status CheckGroup(const std::string& group) const;

  StatusOr<Json> List() const;
  // `request` has a machine's name, and "drain", "resume" or "forget".
  StatusOr<Json> Change(const http::Request& request) const;
  StatusOr<Json> Invite() const;
  // It checks the join token itself.
  StatusOr<Json> Join(const http::Request& request) const;

 private:
  StatusOr<executor::RayCluster*> Cluster() const;
  StatusOr<executor::RayCluster*> OwnCluster() const;
  // None on another executor.
  StatusOr<executor::RayMachines> AllMachines() const;
  // By a machine's name.
  std::map<std::string, int> CountReplicas() const;

  const Parts parts_;
};

}  // namespace shunter::machines
