#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/state_folder.h"
#include "base/watcher.h"
#include "executor/container/installed_engines.h"
#include "executor/engine/router.h"
#include "executor/ray/ray_cluster.h"
#include "proto/config.pb.h"
#include "services/jobs/machine.h"

namespace shunter::server {

// That of the flag, else of the configuration, else the flag's last one for this state folder. So a
// service that is started on demand after a crash does not run a cluster's jobs on its login node.
std::string ChosenExecutor(const StateFolder& state, const Config& config, const std::string& flag);

// For `config.executor`, once that is chosen. The first calls nothing; the second calls the engine.
Status CheckEngineSetup(const StateFolder& state, const Config& config);
StatusOr<std::string> DescribeEngine(const StateFolder& state, const Config& config);

// The service's executors, and the endpoints through which their replicas reach it.
class Executors {
 public:
  struct Parts {
    StateFolder state;
    Config config;
    std::string supervisor_program;
    std::string service_id;
    Watcher* watcher;
    std::function<void(const executor::AttemptId&)> on_change;
    // On Ray: the machines that take new jobs, whenever they change.
    std::function<void(std::vector<scheduler::Host>)> on_hosts;
    std::function<void(Fd)> serve_local;
    std::function<void(Fd)> serve_remote;
  };

  explicit Executors(Parts parts);

  executor::Router& All() { return router_; }
  jobs::Containers OfThisMachine();
  // For people: `auto` is named by what it comes to.
  std::string Name() const;
  // A cluster's is opened at once, so that a port that is taken stops the service and not a job.
  Status OpenChosen();
  // Null unless the executor is Ray.
  executor::RayCluster* Ray() const { return ray_.get(); }
  // Something of an ended job is on its way out of an engine that answers.
  bool AreClearing() const;

 private:
  executor::Site SiteOf(const std::string& engine, const std::string& endpoint) const;
  Status OpenRay();
  std::string Choose(const node::Gang& gang);
  StatusOr<std::unique_ptr<executor::EngineExecutor>> Open(const std::string& engine) const;
  Status OpenEndpoint(const std::string& folder, bool remote) const;

  const Parts parts_;
  executor::InstalledEngines containers_;
  std::unique_ptr<executor::RayCluster> ray_;
  executor::Router router_;
};

}  // namespace shunter::server
