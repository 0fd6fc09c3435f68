#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "node/gang.h"
#include "proto/config.pb.h"

namespace shunter::jobs {

struct OfferedGpu {
  // How the queue and stored jobs know it: as it was configured, else a card's index or a slice's
  // UUID.
  std::string id;
  // How CUDA is told of it.
  std::string cuda_name;
  // "" if nvidia-smi does not list it.
  std::string model;
  bool is_slice = false;
};

// The GPUs that this machine hands out, with whole cards before MIG slices.
struct GpuInventory {
  std::vector<OfferedGpu> gpus;
  // nvidia-smi lists some.
  bool has_driver = false;
  // Without nvidia-smi, configured GPUs are made up or another maker's, and are not checked.
  bool on_trust = true;
  // Why the machine has GPUs that cannot be used.
  Status fault;

  Strings Ids() const;
  // Takes a gang that was dealt GPUs by their ids, and tells CUDA and the agents of them. It fails
  // with `fault` if the gang wants any.
  Status Complete(node::Gang& gang) const;
};

// Those in the configuration, else those that CUDA_VISIBLE_DEVICES names, else all that nvidia-smi
// lists. A card that has slices stands for them.
GpuInventory FindGpus(const Config& config);

}  // namespace shunter::jobs
