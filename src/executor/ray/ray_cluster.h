#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/event.h"
#include "executor/ray/machine_list.h"
#include "executor/ray/ray_driver.h"
#include "executor/ray/ray_node.h"

namespace shunter::executor {

// The service's Ray cluster, and its machines. Ray keeps the membership; this adds which machines
// are draining, and the names of lost ones, which a new head would not know. Thread-safe.
class RayCluster {
 public:
  struct Options {
    RayFolder folder;
    std::string service_id;
    // Of a cluster that is given, or "" for a head of the service's own.
    std::string address;
    // How to start that, if it is not running. A port of 0 is the last one, or any.
    std::function<StatusOr<RayNode>()> head;
    // Gets the whole list whenever it changes. It must not call the cluster.
    std::function<void(const RayMachines&)> on_machines;
  };

  // Starts the head, or adopts it. A given cluster need not answer.
  static StatusOr<std::unique_ptr<RayCluster>> Open(Options options);
  RayCluster(const RayCluster&) = delete;
  RayCluster& operator=(const RayCluster&) = delete;
  ~RayCluster();

  bool HasOwnHead() const { return options_.address.empty(); }
  const RayFolder& Folder() const { return options_.folder; }

  // An answer that lists the machines brings Machines() up to date.
  StatusOr<Json> Call(const Json& request);
  // As they are now.
  StatusOr<RayMachines> AskForMachines();
  // As they were within the last second, or before an outage.
  RayMachines Machines() const;

  Status SetDraining(const std::string& name, bool draining);
  // Takes a lost machine off the list.
  Status Forget(const std::string& name);

 private:
  RayCluster(Options options, RayDriver::Options driver);

  StatusOr<size_t> IndexOf(const std::string& name) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Status Keep(RayMachines machines) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Options options_;
  RayDriver driver_;
  // Held from a call until its list is kept, so that an older list never follows a newer one.
  Mutex call_mutex_;
  mutable Mutex mutex_;
  RayMachines machines_ ABSL_GUARDED_BY(mutex_);
  bool has_told_ ABSL_GUARDED_BY(mutex_) = false;
  Event quit_;
  std::thread watcher_;
};

// Ends the head that a service has left running, if there is one.
Status StopRayHead(const RayFolder& folder);

}  // namespace shunter::executor
