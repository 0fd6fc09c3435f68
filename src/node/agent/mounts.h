#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"
#include "node/attempt_spec.h"

namespace shunter::node {

// The mounts of one attempt, each on a folder of its own. They are the attempt's,
// not the service's, so a job keeps them while the service is away.
class Mounts {
 public:
  Mounts() = default;
  Mounts(const Mounts&) = delete;
  Mounts& operator=(const Mounts&) = delete;
  ~Mounts() { End(); }

  // One that fails is left out, and on an engine all are.
  void Start(const AttemptSpec& spec);
  // By bucket.
  const StringMap& Folders() const { return folders_; }
  // Why each of the others could not be mounted, by bucket.
  const StringMap& Failures() const { return failures_; }

  void End();

 private:
  Status StartOne(const Mount& mount, const std::string& folder);

  StringMap folders_;
  StringMap failures_;
  std::vector<Fd> lifelines_;
  std::vector<Fd> processes_;
};

// For those below `folder` whose programs were killed.
void DetachDeadMounts(const std::string& folder);

}  // namespace shunter::node
