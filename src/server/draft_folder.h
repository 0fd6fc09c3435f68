#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "base/file.h"

namespace shunter::server {

// A folder that is filled beside its destination and then takes that name. Until then it is removed
// however the process ends: a child process waits to do so, which even SIGKILL does not prevent.
// The process must have one thread, and one draft at a time.
class DraftFolder {
 public:
  // It also removes the drafts of `destination` that a power loss has left.
  static StatusOr<std::unique_ptr<DraftFolder>> Create(const std::string& destination);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  const std::string& Path() const { return path_; }
  // Returns once the folder is on disk under the destination's name.
  Status Publish();

 private:
  explicit DraftFolder(std::string destination);

  std::string destination_;
  std::string path_;
  Fd lock_;
};

}  // namespace shunter::server
