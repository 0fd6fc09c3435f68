#pragma once

#include <span>
#include <vector>

#include "base/text.h"

// Decides which waiting jobs start. It keeps no state.
namespace shunter::scheduler {

struct Capacity {
  int replicas = 0;
  Strings gpus;
};

struct Demand {
  int replicas = 0;
  int gpus = 0;
  // If any are listed, only these GPUs will do.
  Strings among;
};

// What a job holds from its start to its end.
struct Grant {
  int replicas = 0;
  Strings gpus;
};

// Grants for the jobs at the front of `queue` that fit beside those `held`. A job starts whole or
// not at all, and none passes one that waits, so a large job cannot starve. A demand beyond the
// whole capacity waits for all of it and gets that.
std::vector<Grant> Admit(const Capacity& capacity, std::span<const Grant> held,
                         std::span<const Demand> queue);

// Deals a job's GPUs to its replicas, which want wanted[i] each. When there are too few, each
// replica that wants any still gets one, shared with others.
std::vector<Strings> DealGpus(const Strings& gpus, std::span<const int> wanted);

}  // namespace shunter::scheduler
