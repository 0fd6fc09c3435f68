#pragma once

#include <functional>

#include "base/state_folder.h"
#include "base/status.h"
#include "proto/config.pb.h"

namespace shunter::server {

struct DaemonOptions {
  // 0 takes the port of the last run if that is free, since shells that ran `env` still name it.
  int port = 0;
  // It leaves when it has been idle for the configured time.
  bool on_demand = false;
  // What --executor chose, or "". Later services of this state folder keep to it.
  std::string executor;
  // Called once it is serving, with the port and Service::Fingerprint().
  std::function<void(int, const std::string&)> on_ready;
};

// Runs the service until SIGTERM, SIGINT or idleness, then ends the process with status 0. It
// returns only if it cannot start. The process must have one thread.
Status RunDaemon(StateFolder state, Config config, const DaemonOptions& options);

}  // namespace shunter::server
