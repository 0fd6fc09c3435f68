#pragma once

#include <cstdint>

#include "base/state_folder.h"
#include "base/status.h"

// A backup is a state folder whose live jobs are held: its service neither starts nor follows them,
// since they may be running, or have run, under the original's service.
namespace shunter::server {

// The file that marks a folder as a backup.
std::string BackupMark(const StateFolder& state);
// It also recognises a backup by an earlier version, which has no mark, until it is first opened.
bool IsBackup(const StateFolder& state);

// Marks the folder as a backup, in which all that is in the store now is held.
Status HoldJobs(const StateFolder& state);
// The position in the store up to which jobs are held, for a folder that is a backup. The
// caller holds the service's lock.
StatusOr<int64_t> LastHeldPosition(const StateFolder& state);

// Makes a backup an ordinary state folder, whose next service runs its jobs. A backup has no
// credentials, so the owner's jobs get those in `environment`. No service may be running.
Status ReleaseJobs(const StateFolder& state, const StringMap& environment);

}  // namespace shunter::server
