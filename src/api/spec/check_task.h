#pragma once

#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"

namespace shunter::spec {

// Checks what a pool runs: its containerSpec or pythonPackageSpec. `site` is the pool.
void CheckTask(const vertex::WorkerPoolSpec& pool, const Site& site);

}  // namespace shunter::spec
