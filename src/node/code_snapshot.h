#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "node/supervisor/supervisor.h"

// A search that runs a command in its user's own folder may last for days, while the user goes on
// editing. Its trials see the code as it was at submission, and the rest of the folder as it is.
namespace shunter::node {

// In a job's `env`, the path of its snapshot.
inline constexpr std::string_view kSnapshotVariable = "SHUNTER_SNAPSHOT";

struct CodeSnapshot {
  struct File {
    // From the root.
    std::string name;
    std::string content;
    // Python trusts a module's cached bytecode if the time and the size are the same.
    Nanos modified = 0;
    bool executable = false;
    // Not a program but settings, which a trial may well mean to write to.
    bool is_settings = false;
  };

  // As CBOR. Users' buckets hold these, so only add fields.
  std::string Serialize() const;
  static StatusOr<CodeSnapshot> Parse(std::string_view bytes);

  std::string root;
  std::vector<File> files;
};

// Makes the replica show the snapshot that its variables name, if they name one.
void PlanSnapshot(const std::string& program, supervisor::ReplicaPlan& plan);

// Shows the snapshot, and then replaces this process with the wrapped command.
Status ExecWithSnapshot(const Strings& arguments);

}  // namespace shunter::node
