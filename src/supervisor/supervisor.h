#pragma once

#include <string>

#include "base/clock.h"
#include "base/status.h"

namespace shunter::supervisor {

// All that the supervisor of one replica is told.
struct ReplicaPlan {
  std::string name;
  Strings command;
  StringMap environment;
  std::string working_folder;
  // How often a command that was interrupted from outside is started again.
  int restart_limit = 0;
  std::string log_file;
  std::string status_file;
  // Appears when the replica is to stop, holding the moment at which to kill it.
  std::string stop_file;
  // Where to move output that went to a local `gs:` folder; empty to leave it alone.
  std::string rescue_folder;
  // Where shells are asked for; empty if the job allows none.
  std::string shells_folder;
  // As the replica sees it.
  std::string buckets_folder;
  bool wants_gpus = false;
};

std::string SerializePlan(const ReplicaPlan& plan);
StatusOr<ReplicaPlan> ParsePlan(std::string_view text);

// Runs the command, logs its output and records its status. When the status says that it has ended,
// no process of it is left and its whole output is in the log.
//
// It stops the command on SIGTERM, or when `lifeline`, a pipe, is closed. With no stop file by
// then, nobody meant the job to end, and the replica is recorded as lost.
Status Supervise(ReplicaPlan plan, int lifeline);

}  // namespace shunter::supervisor
