#include "node/agent/identity.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace shunter::node {

Status BecomeOwnerOf(const std::string& folder) {
  struct stat info{};
  if (stat(folder.c_str(), &info) != 0) return SystemError("Cannot reach {}", folder);
  if (geteuid() != 0 || info.st_uid == 0) return OkStatus();
  // Where this is refused, the powers go and the files are the user's all the same.
  prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP);
  if (setgid(info.st_gid) != 0 || setuid(info.st_uid) != 0)
    return SystemError("Cannot become the user {}, who owns {}", info.st_uid, folder);
  prctl(PR_SET_DUMPABLE, 1);

  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return OkStatus();
  for (__user_cap_data_struct& set : sets) set.inheritable = set.permitted;
  syscall(SYS_capset, &header, sets.data());
  // Ambient ones survive execve(). Those that the container lacks are refused.
  for (int capability = 0; capability <= CAP_LAST_CAP; ++capability)
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
  return OkStatus();
}

}  // namespace shunter::node
