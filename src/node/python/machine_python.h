#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "node/supervisor/supervisor.h"

namespace shunter::node {

// Keeps what a replica installs, by whatever means, out of the user's own Python. Like a
// container's changes to its image, such installs work and then end with the replica.
class MachinePythonGuard {
 public:
  // Call it before the command starts, and while this process has one thread. It may add to the
  // plan's variables and wrap its command in a call of `program`.
  void Protect(const std::string& program, supervisor::ReplicaPlan& plan);

  // Passes on the bytecode that Python compiled from the user's unchanged modules. Without it,
  // every job would compile an environment that uv made anew.
  void KeepBytecode() const;

 private:
  struct Layer {
    // The user's folder, opened before the overlay hid it.
    Fd original;
    std::string changes;
  };

  std::vector<Layer> layers_;
};

}  // namespace shunter::node
