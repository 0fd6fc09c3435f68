#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/spec/job_shape.h"
#include "proto/config.pb.h"

namespace shunter::spec {

struct Machine {
  std::string name;
  // 0 if it is not known.
  int cpus = 0;
  // Of its network, as Google publishes it; 0 if it is not known.
  int gbps = 0;
  // The counts allowed of each accelerator that it takes.
  std::map<vertex::AcceleratorType, std::vector<int>> accelerators;
  bool needs_accelerator = false;
  // For a TPU machine that is chosen by topology. Empty where the list is not known.
  Strings topologies;

  bool Takes(vertex::AcceleratorType type, int count) const;
  // Some GPUs raise an n1's bandwidth.
  int GbpsWith(const vertex::MachineSpec& spec) const;
};

// The machine types of Vertex AI training, and those that the user's configuration adds.
class MachineTable {
 public:
  explicit MachineTable(const Config& config);

  const Machine* Find(std::string_view name) const;
  Strings Names() const;
  // The machine nearest in size to `cpus` that takes these accelerators, or null.
  const Machine* Suggest(vertex::AcceleratorType type, int count, int cpus) const;

 private:
  std::vector<Machine> machines_;
};

}  // namespace shunter::spec
