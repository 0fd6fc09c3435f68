#include "node/remote/machine_folder.h"

#include <unistd.h>

#include <cstdio>

#include "node/agent/mounts.h"

namespace shunter::remote {

StatusOr<MachineFolder> MachineFolder::Take(const std::string& root, const std::string& name) {
  const std::string locks = root + "/locks";
  RETURN_IF_ERROR(MakeFolders(locks));
  for (const std::string& path : PathsIn(locks)) {
    if (StatusOr<Fd> lock = TryLock(path); lock.ok())
      MachineFolder(root, BaseName(path), *std::move(lock)).Clear(/*delivered=*/false);
  }
  ASSIGN_OR_RETURN(Fd lock, WaitForLock(JoinPath(locks, name)));
  MachineFolder folder(root, name, std::move(lock));
  for (const std::string& part : {folder.Logs(), folder.Output(), folder.Endpoint(),
                                  folder.MountPoint(), folder.Environments()})
    RETURN_IF_ERROR(MakeFolders(part));
  return folder;
}

StatusOr<std::string> MachineFolder::Rescue(const std::string& folder) const {
  std::string target = Format("{}/rescued/{}.{}", root_, name_, BaseName(folder));
  RETURN_IF_ERROR(MakeFolders(ParentOf(target)));
  if (rename(folder.c_str(), target.c_str()) != 0) return SystemError("Cannot move {}", folder);
  return target;
}

void MachineFolder::Clear(bool delivered) const {
  node::DetachDeadMounts(Mounts());
  rmdir(MountPoint().c_str());
  rmdir(Mounts().c_str());
  if (!delivered && !PathsIn(Logs()).empty()) LogIfError(Rescue(Logs()).status());
  LogIfError(RemoveTree(Own()));
  unlink(Format("{}/locks/{}", root_, name_).c_str());
}

}  // namespace shunter::remote
