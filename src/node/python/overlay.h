#pragma once

#include <string>

#include "base/status.h"

// Overlays let a replica write to a folder that others share, while nobody else sees the changes.
namespace shunter::node {

// Gives this process, and those that it starts, mounts of their own. It must have only one thread.
// False if this machine does not let it mount.
bool EnterMountNamespace();

struct Overlay {
  // Shown at `target`, the first on top, and never changed.
  Strings shared;
  // Takes all changes.
  std::string changes;
  // For the kernel's own use, on the same mount as `changes`.
  std::string work;
  std::string target;
  // The changes are thrown away in the end, so nothing waits for them to reach the disk.
  bool disposable = false;
};

Status MountOverlay(const Overlay& overlay);

// Makes changes to `folder` go to ChangesIn(`scratch`). Where the file system of `scratch` cannot
// take them, as NFS cannot, `folder` becomes read-only.
Status ProtectFolder(const std::string& folder, const std::string& scratch);
std::string ChangesIn(const std::string& scratch);

}  // namespace shunter::node
