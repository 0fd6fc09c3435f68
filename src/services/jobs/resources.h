#pragma once

#include "api/spec/job_shape.h"
#include "node/gang.h"
#include "proto/config.pb.h"

namespace shunter::jobs {

// The size that the pool's machine has on Vertex, as changed by the first rule that matches it.
// The memory of a machine that the user has not named is no limit, unless a rule gives it.
node::Resources ResourcesOf(const vertex::WorkerPoolSpec& pool, bool is_named,
                            const Config& config);

}  // namespace shunter::jobs
