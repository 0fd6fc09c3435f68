#include "node/python/overlay.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/short_path.h"
#include "node/sandbox/try_in_child.h"

namespace shunter::node {
namespace {

bool StopPropagation() { return mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0; }

Status MakeReadOnly(const std::string& folder) {
  struct statvfs info{};
  statvfs(folder.c_str(), &info);
  // A user namespace may not drop these flags, which have the same values in both calls.
  const auto kept = info.f_flag & static_cast<unsigned>(ST_NOSUID | ST_NODEV | ST_NOEXEC);
  if (mount(folder.c_str(), folder.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 ||
      mount(nullptr, folder.c_str(), nullptr, kept | MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) !=
          0)
    return SystemError("Cannot make {} read-only", folder);
  return OkStatus();
}

}  // namespace

bool EnterMountNamespace() {
  if (unshare(CLONE_NEWNS) == 0) return StopPropagation();
  // In a user namespace root would lose its power over other users' files.
  if (geteuid() == 0) return false;
  const auto enter = [] {
    RETURN_IF_ERROR(EnterUserNamespace());
    return unshare(CLONE_NEWNS) == 0 && StopPropagation()
               ? OkStatus()
               : SystemError("Cannot make a mount namespace");
  };
  return TryInChild(enter).ok() && enter().ok();
}

Status MountOverlay(const Overlay& overlay) {
  Strings folders = {overlay.changes, overlay.work};
  for (const std::string& folder : folders) RETURN_IF_ERROR(MakeFolders(folder));
  folders.insert(folders.end(), overlay.shared.begin(), overlay.shared.end());
  // The options cannot hold every path, so folders are named by their descriptors.
  std::vector<Fd> opened;
  Strings paths;
  for (const std::string& folder : folders) {
    ASSIGN_OR_RETURN(opened.emplace_back(), Open(folder, O_PATH | O_DIRECTORY));
    paths.push_back(PathThrough(opened.back()));
  }
  const std::string options = Format("upperdir={},workdir={},lowerdir={}", paths[0], paths[1],
                                     Join({paths.begin() + 2, paths.end()}, ":"));
  // Kernels before 5.11 know neither option, and let only root mount.
  for (const char* more : {overlay.disposable ? ",userxattr,volatile" : ",userxattr", ""}) {
    if (mount("overlay", overlay.target.c_str(), "overlay", 0, (options + more).c_str()) == 0)
      return OkStatus();
  }
  return SystemError("Cannot mount an overlay on {}", overlay.target);
}

Status ProtectFolder(const std::string& folder, const std::string& scratch) {
  // A disposable overlay's folders cannot be mounted a second time, as a restart would.
  RETURN_IF_ERROR(RemoveTree(scratch));
  const Status mounted = MountOverlay({.shared = {folder},
                                       .changes = ChangesIn(scratch),
                                       .work = scratch + "/work",
                                       .target = folder,
                                       .disposable = true});
  return mounted.ok() ? mounted : MakeReadOnly(folder);
}

std::string ChangesIn(const std::string& scratch) { return scratch + "/changes"; }

}  // namespace shunter::node
