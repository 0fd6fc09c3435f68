#include "node/sandbox/sandbox.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/process.h"

namespace shunter::node {
namespace {

namespace fs = std::filesystem;

void Append(Strings& words, std::initializer_list<std::string> more) {
  words.insert(words.end(), more);
}

// Binding / whole would need a mount point /gcs on the real disk, so the root is built afresh. So
// is each folder on the way to a share.
void Mirror(const std::string& folder, const Sandbox& sandbox, Strings& words) {
  for (const std::string& path : PathsIn(folder)) {
    const auto is_below = [&](const auto& share) { return share.first.starts_with(path + "/"); };
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (path == "/gcs" || path == "/lost+found" || sandbox.shares.contains(path)) continue;
    if (std::ranges::any_of(sandbox.shares, is_below)) {
      Mirror(path, sandbox, words);
    } else if (path == "/proc" && sandbox.own_processes) {
      Append(words, {"--proc", path});
    } else if (not_a_link) {
      Append(words, {"--dev-bind-try", path, path});
    } else {
      Append(words, {"--symlink", target, path});
    }
  }
}

}  // namespace

Strings InSandbox(const Sandbox& sandbox, const Strings& command) {
  Strings words = {"bwrap"};
  const bool is_confined = !sandbox.confined_root.empty();
  if (is_confined) {
    Append(words, {"--unshare-user-try", "--unshare-ipc", "--cap-drop", "ALL", "--new-session"});
    words.insert(words.end(), sandbox.confined_root.begin(), sandbox.confined_root.end());
  } else {
    Mirror("/", sandbox, words);
  }
  for (const auto& [target, folder] : sandbox.shares) Append(words, {"--bind", folder, target});
  if (!is_confined) Append(words, {"--dev-bind", sandbox.buckets_folder, "/gcs"});
  for (const auto& [bucket, folder] : sandbox.mounted_buckets)
    Append(words, {"--ro-bind", folder, "/gcs/" + bucket});
  if (sandbox.own_processes) Append(words, {"--unshare-pid", "--as-pid-1"});
  if (sandbox.own_shared_memory) Append(words, {"--perms", "1777", "--tmpfs", "/dev/shm"});
  if (!sandbox.hostname.empty()) Append(words, {"--unshare-uts", "--hostname", sandbox.hostname});
  for (const auto& [covered, cover] : sandbox.covered_files) {
    std::error_code missing;
    const fs::path real = fs::canonical(covered, missing);
    if (!missing) Append(words, {"--ro-bind", cover, real});
  }
  // What was written outside the mounts, as to a bucket that is not there, would be lost unseen.
  if (is_confined) Append(words, {"--remount-ro", "/"});
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

IsolationProbe ProbeIsolation(const std::string& buckets_folder) {
  if (!FindProgram("bwrap", GetEnv("PATH"))) return {.obstacle = "bubblewrap is not installed"};
  IsolationProbe probe;
  for (const Isolation isolation : {Isolation::kMountsAndProcesses, Isolation::kMounts}) {
    const Sandbox sandbox{.buckets_folder = buckets_folder,
                          .own_processes = isolation == Isolation::kMountsAndProcesses};
    const StatusOr<Captured> run = Capture({.command = InSandbox(sandbox, {"true"})});
    if (run.ok() && run->exit_code == 0) {
      probe.isolation = isolation;
      break;
    }
    probe.obstacle = run.ok() ? std::string(Trim(run->output)) : MessageOf(run.status());
  }
  return probe;
}

}  // namespace shunter::node
