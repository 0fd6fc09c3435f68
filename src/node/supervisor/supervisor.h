#pragma once

#include <string>

#include "base/clock.h"
#include "base/status.h"
#include "node/supervisor/working_files.h"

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
  // How long a command has between SIGTERM and SIGKILL, where its supervisor decides on the stop.
  Nanos stop_grace = 0;
  // The job's timeout, and the moment at which it passes if an earlier attempt has set that.
  Nanos timeout = kNever;
  Nanos deadline = kNever;
  bool has_peers = false;
  // Empty in the primary.
  std::string primary_status_file;
  // In a reducer, the status files of the workers.
  Strings served_status_files;
  WorkingFilesPlan files;
  // Of the replicas that share a working folder, only one looks for a local `gs:` folder in it.
  bool reports_stray_output = false;
  // They are masked in the log.
  Strings secrets;
  // So are those that appear in this folder.
  std::string masks_folder;
  bool in_image = false;
  bool is_confined = false;
  // Takes what the replica installs into the machine's Python. Empty to leave that Python as it is.
  std::string python_changes_folder;
  // Where shells are asked for; empty in a reducer.
  std::string shells_folder;
  // As the replica sees it.
  std::string buckets_folder;
  bool wants_gpus = false;
};

std::string SerializePlan(const ReplicaPlan& plan);
StatusOr<ReplicaPlan> ParsePlan(std::string_view text);

// Runs the command, logs its output and records its status. When the status says that it has ended,
// no process of it is left, and its log, its output and its working files are on disk.
//
// It stops the command on SIGTERM, or when `lifeline` is closed at its other end. With no stop file
// by then, nobody meant the job to end, and the replica is recorded as lost.
Status Supervise(ReplicaPlan plan, int lifeline);

}  // namespace shunter::supervisor
