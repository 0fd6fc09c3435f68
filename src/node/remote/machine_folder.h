#pragma once

#include <string>

#include "base/file.h"

namespace shunter::remote {

// One replica's part of the folder that agents keep on a machine.
class MachineFolder {
 public:
  // Also clears away what the machine's dead agents left.
  static StatusOr<MachineFolder> Take(const std::string& root, const std::string& name);

  // These last from job to job.
  const std::string& Root() const { return root_; }
  std::string Programs() const { return root_ + "/programs"; }
  std::string Environments() const { return root_ + "/environments"; }
  std::string WorkFolders() const { return root_ + "/workdirs"; }

  // The rest are the replica's.
  std::string Own() const { return Format("{}/replicas/{}", root_, name_); }
  std::string Logs() const { return Own() + "/logs"; }
  std::string Output() const { return Own() + "/output"; }
  std::string Endpoint() const { return Own() + "/endpoint"; }
  // Not below Own(), whose removal must never reach the buckets.
  std::string MountPoint() const { return Mounts() + "/gcs"; }

  // Moves a folder that may hold the only copy of something to where nothing removes it, and
  // returns its new path.
  StatusOr<std::string> Rescue(const std::string& folder) const;
  // Removes the replica's part. Logs that the service does not have are rescued.
  void Clear(bool delivered) const;

 private:
  MachineFolder(std::string root, std::string name, Fd lock)
      : root_(std::move(root)), name_(std::move(name)), lock_(std::move(lock)) {}

  std::string Mounts() const { return Format("{}/mounts/{}", root_, name_); }

  std::string root_;
  std::string name_;
  Fd lock_;
};

}  // namespace shunter::remote
