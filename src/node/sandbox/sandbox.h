#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"

namespace shunter::node {

// What bubblewrap can do on this machine. Stored as numbers: add at the end.
enum class Isolation : uint8_t {
  kNone,
  kMounts,
  // Each replica also has process ids of its own, so the kernel ends whatever it leaves behind.
  kMountsAndProcesses,
};

struct Sandbox {
  std::string buckets_folder;
  bool own_processes = false;
  bool own_shared_memory = false;
  std::string hostname;
  // Files to lay over the machine's, such as /etc/hosts, by the path that they cover.
  StringMap covered_files;
  // Folders to show at /gcs, by bucket.
  StringMap mounted_buckets;
  // Further folders, by the path at which to show each.
  StringMap shares;
  // For a member's replica: the arguments of bubblewrap that make all of its files, with /gcs, /dev
  // and /proc. It then sees none of the machine's besides, and has no powers even as root.
  Strings confined_root;
};

// `command` under bubblewrap: it sees the machine's own files, and the buckets at /gcs.
Strings InSandbox(const Sandbox& sandbox, const Strings& command);

struct IsolationProbe {
  Isolation isolation = Isolation::kNone;
  // Why there is no more.
  std::string obstacle;
};

// Finds out by running bubblewrap.
IsolationProbe ProbeIsolation(const std::string& buckets_folder);

}  // namespace shunter::node
