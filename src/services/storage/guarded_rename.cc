#include "services/storage/guarded_rename.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/crypto.h"
#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

constexpr int kMaxExchanges = 20;

int Refuse() {
  errno = EEXIST;
  return -1;
}

std::optional<struct stat> StatusOf(const GuardedName& entry) {
  struct stat info{};
  if (fstatat(entry.folder, entry.name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
    return std::nullopt;
  return info;
}

// The time of change is not compared, because a rename moves it.
bool Holds(const GuardedName& entry, const std::optional<struct stat>& expected) {
  const std::optional<struct stat> now = StatusOf(entry);
  if (!now || !expected) return !now && !expected;
  return (entry.system == FileSystem::kFuse || now->st_ino == expected->st_ino) &&
         now->st_size == expected->st_size && NanosOf(now->st_mtim) == NanosOf(expected->st_mtim);
}

int Rename(const GuardedName& from, const GuardedName& to, unsigned flags) {
  return renameat2(from.folder, from.name.c_str(), to.folder, to.name.c_str(), flags);
}

int Unlink(const GuardedName& entry) { return unlinkat(entry.folder, entry.name.c_str(), 0); }

bool IsUnsupported() {
  return errno == EINVAL || errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM;
}

// NFS lacks the flag but has hard links. A mount of an object store has neither, and there only a
// last look is possible.
int RenameWithoutReplacing(const GuardedName& from, const GuardedName& to) {
  if (Rename(from, to, RENAME_NOREPLACE) == 0) return 0;
  if (!IsUnsupported()) return -1;
  if (linkat(from.folder, from.name.c_str(), to.folder, to.name.c_str(), 0) == 0)
    return Unlink(from);
  if (!IsUnsupported() && (errno != EIO || to.system != FileSystem::kFuse)) return -1;
  return Holds(to, std::nullopt) ? Rename(from, to, 0) : Refuse();
}

// `spare` holds a job's file that was displaced by mistake, and `to` was last given `placed`. If
// what comes back is something else, the job has written again, and that newer file must win.
void PutBack(const GuardedName& spare, const GuardedName& to, std::optional<struct stat> placed) {
  for (int i = 0; i < kMaxExchanges; ++i) {
    const std::optional<struct stat> going = StatusOf(spare);
    if (Rename(spare, to, RENAME_EXCHANGE) != 0 || Holds(spare, placed)) return;
    placed = going;
  }
}

}  // namespace

int RenameIfUnchanged(const std::string& from, const GuardedName& to,
                      const std::optional<struct stat>& expected) {
  const GuardedName source{.folder = AT_FDCWD, .name = from, .system = to.system};
  if (!expected) return RenameWithoutReplacing(source, to);
  const std::optional<struct stat> own = StatusOf(source);
  if (!Holds(to, expected)) return Refuse();
  // An exchange keeps the displaced file, so that it can be examined when nothing can race with it.
  if (Rename(source, to, RENAME_EXCHANGE) != 0) return IsUnsupported() ? Rename(source, to, 0) : -1;
  if (Holds(source, expected)) return Unlink(source);
  PutBack(source, to, own);
  return Refuse();
}

int UnlinkIfUnchanged(const GuardedName& target, const struct stat& expected) {
  if (!Holds(target, expected)) return Refuse();
  // On a mount of an object store a rename copies the content.
  if (target.system == FileSystem::kFuse) return Unlink(target);
  GuardedName aside = target;
  aside.name = Format("{}deleted-{}", kReservedPrefix, RandomHex(8));
  if (Rename(target, aside, 0) != 0) return -1;
  if (Holds(aside, expected)) return Unlink(aside);
  // If the name is taken again, that newer file has replaced this one.
  if (RenameWithoutReplacing(aside, target) != 0 && errno == EEXIST) Unlink(aside);
  return Refuse();
}

}  // namespace shunter::storage
