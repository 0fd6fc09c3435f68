#pragma once

#include <cstdint>
#include <string>

#include "base/state_folder.h"
#include "base/status.h"

namespace shunter::server {

struct BackupOptions {
  // A folder that is not there yet, or is empty.
  std::string destination;
  bool with_buckets = true;
  bool dry_run = false;
};

struct BackupReport {
  int64_t files = 0;
  int64_t bytes = 0;
  // Those that are links to the user's own folders. The links are copied, and not what they hold.
  Strings linked_buckets;
};

// Makes a state folder that holds what `state` does, whether or not its service runs. The
// destination appears only once it is whole and on disk, and its live jobs are held. The process
// must have one thread.
StatusOr<BackupReport> BackUp(const StateFolder& state, const BackupOptions& options);

}  // namespace shunter::server
