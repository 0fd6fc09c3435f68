#include "node/shares.h"

#include <mntent.h>

#include <array>
#include <filesystem>
#include <memory>

#include "base/file.h"

namespace shunter::node {
namespace {

// It touches no mount, since one whose server is down would never answer.
std::string MountedFolderOf(const Share& share) {
  const std::unique_ptr<FILE, decltype(&endmntent)> table(setmntent("/proc/self/mounts", "re"),
                                                          endmntent);
  std::string found;
  mntent mount{};
  std::array<char, 16384> text{};
  while (table && getmntent_r(table.get(), &mount, text.data(), text.size()) != nullptr) {
    // A job must not reach a disk, or its owner's own sshfs, by naming that as its server.
    if (!Contains(mount.mnt_fsname, ":/") || std::string_view(mount.mnt_type).starts_with("fuse"))
      continue;
    const auto [server, below_root] = Cut(mount.mnt_fsname, ":/");
    // A share that was mounted by its server's name has the address among its options.
    const bool is_of_server = server == share.server || Contains(Format(",{},", mount.mnt_opts),
                                                                 Format(",addr={},", share.server));
    const std::string path = JoinPath(share.path, "");
    if (std::string_view rest = path;
        is_of_server && ConsumePrefix(rest, JoinPath(Format("/{}", below_root), "")))
      found = AbsolutePath(JoinPath(mount.mnt_dir, rest));
  }
  return found;
}

}  // namespace

StatusOr<std::string> FindShare(const Share& share) {
  if (std::string folder = MountedFolderOf(share); !folder.empty()) return folder;
  // An empty folder is more likely a mount point whose mount is missing.
  std::error_code error;
  std::string own = std::filesystem::canonical(share.target, error);
  if (IsFolder(own) && (IsLink(share.target) || !std::filesystem::is_empty(own, error))) return own;
  const std::string source = Format("{}:{}", share.server, share.path);
  return InvalidArgument(
      "The job mounts {0} at {1}, and this machine does not have that share. Mount it in any "
      "folder, as with `sudo mount {2} FOLDER`, or make {1} a link to a folder that stands in for "
      "it.",
      source, share.target, ShellQuoted(source));
}

}  // namespace shunter::node
