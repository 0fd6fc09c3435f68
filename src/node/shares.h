#pragma once

#include <string>

#include "base/status.h"

namespace shunter::node {

// A folder of a network file system that replicas are to see.
struct Share {
  // As `mount` takes it, before the colon.
  std::string server;
  std::string path;
  // Where replicas see it.
  std::string target;
  // Where the service's machine has it; "" if the engine mounts it itself.
  std::string folder;

  bool operator==(const Share&) const = default;
};

// Where this machine has the share: in a mount of it, or else at the target itself, if the
// machine's owner has put a link or files there. The error says how to mount it.
StatusOr<std::string> FindShare(const Share& share);

}  // namespace shunter::node
