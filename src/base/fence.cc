#include "base/fence.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include <mutex>
#include <shared_mutex>
#include <vector>

#include "base/syscalls.h"

namespace shunter {
namespace {

struct FenceRule {
  // With a final slash.
  std::string prefix;
  bool is_for_each = false;
  Links links = Links::kNone;
};

struct FenceRules {
  std::shared_mutex mutex;
  std::vector<FenceRule> all;
};

// Never destroyed, since detached threads open files until the process has gone.
FenceRules& Fences() {
  static auto* const kRules = new FenceRules;
  return *kRules;
}

void AddFence(FenceRule rule) {
  const std::unique_lock lock(Fences().mutex);
  Fences().all.push_back(std::move(rule));
}

struct FencedPath {
  std::string folder;
  std::string rest;
  Links links = Links::kNone;
};

std::optional<FencedPath> SplitAtFence(const std::string& path) {
  const std::shared_lock lock(Fences().mutex);
  for (const FenceRule& rule : Fences().all) {
    if (!path.starts_with(rule.prefix)) continue;
    const size_t slash = rule.is_for_each
                             ? path.find('/', path.find_first_not_of('/', rule.prefix.size()))
                             : rule.prefix.size() - 1;
    if (slash == std::string::npos) continue;
    return FencedPath{
        .folder = path.substr(0, slash), .rest = "." + path.substr(slash), .links = rule.links};
  }
  return std::nullopt;
}

Fd OpenBelow(const Fd& folder, const std::string& path, Links links, int flags, mode_t mode) {
  constexpr int kMaxTries = 20;
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
               .mode = (flags & O_CREAT) != 0 ? mode : 0,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  if (links == Links::kNone) how.resolve |= RESOLVE_NO_SYMLINKS;
  for (int tries = 1;; ++tries) {
    Fd file(static_cast<int>(syscall(SYS_openat2, folder.Get(), path.c_str(), &how, sizeof how)));
    if (file.IsOpen() || errno != EAGAIN || tries == kMaxTries) return file;
  }
}

Fd OpenFenced(FencedPath path, int flags, mode_t mode) {
  constexpr size_t kLongestStep = 3500;
  Fd folder(open(path.folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  while (folder.IsOpen() && path.rest.size() > kLongestStep) {
    const size_t slash = path.rest.rfind('/', kLongestStep);
    if (slash <= 1) break;
    folder = OpenBelow(folder, path.rest.substr(0, slash), path.links, O_PATH | O_DIRECTORY, 0);
    path.rest.replace(0, slash, ".");
  }
  if (!folder.IsOpen()) return folder;
  if ((flags & O_PATH) == 0) flags |= O_NONBLOCK | O_NOCTTY;
  if ((flags & O_ACCMODE) != O_RDONLY) flags |= O_NOFOLLOW;
  Fd file = OpenBelow(folder, path.rest, path.links, flags, mode);
  if (struct stat info{}; file.IsOpen() && fstat(file.Get(), &info) == 0 &&
                          !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode)) {
    file.Close();
    errno = ENXIO;
  }
  return file;
}

}  // namespace

void Fence(const std::string& folder, Links links) {
  AddFence({.prefix = JoinPath(folder, ""), .links = links});
}

void FenceEachIn(const std::string& parent, Links links) {
  AddFence({.prefix = JoinPath(parent, ""), .is_for_each = true, .links = links});
}

std::optional<Fd> OpenBehindFence(const std::string& path, int flags, mode_t mode) {
  std::optional<FencedPath> fenced = SplitAtFence(path);
  if (!fenced) return std::nullopt;
  Fd file = OpenFenced(*std::move(fenced), flags, mode);
  if (!file.IsOpen() && (errno == ELOOP || errno == EXDEV || errno == ENXIO)) errno = ENOENT;
  return file;
}

}  // namespace shunter
