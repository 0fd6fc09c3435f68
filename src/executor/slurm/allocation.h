#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "node/attempt_spec.h"

// What to ask of Slurm for an attempt, given the nodes that there are. Nothing here does any I/O.
namespace shunter::executor {

// A node, once for each of its partitions.
struct SlurmNode {
  std::string name;
  std::string partition;
  bool in_default_partition = false;
  int cpus = 0;
  int64_t memory_mib = 0;
  // Counts by name, with and without the type: "gpu" and "gpu:t4".
  std::map<std::string, int> gres;
  // The partition's longest, and what it gives a job that asks for none.
  Nanos time_limit = kNever;
  Nanos default_time = kNever;
};

inline constexpr std::string_view kSinfoFormat = "%N|%P|%c|%m|%G|%l|%L";
// Reads the lines of `sinfo --Node` in that format.
std::vector<SlurmNode> ParseNodes(const Strings& lines);

// One part of a heterogeneous job, or the whole of a plain one.
struct Component {
  node::Group group;
  std::string partition;
  int nodes = 0;
  int tasks_per_node = 1;
  // For each task.
  int cpus = 0;
  int64_t memory_mib = 0;
  // Such as "gpu:t4"; "" for none.
  std::string gres;
};

struct Allocation {
  std::vector<Component> components;
  Nanos time_limit = kNever;
  // A job that asked for no time would be given less than `time_limit`.
  bool has_default_time = false;
  Strings notices;
};

// `partition` is the site's choice for pools whose rule has none, or "". The error says why no
// node could ever meet the request.
StatusOr<Allocation> PlanAllocation(const node::AttemptSpec& spec,
                                    const std::vector<SlurmNode>& nodes,
                                    const std::string& partition);

}  // namespace shunter::executor
