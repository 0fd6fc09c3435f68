#pragma once

#include <string>

#include "api/spec/job_shape.h"
#include "base/status.h"

namespace shunter::launcher {

// Accelerate, and so the Trainer of transformers, forms a group of replicas with several GPUs only
// under --torchrun. Without it each replica trains alone and says nothing, so such a job is
// refused. `program` is the Python file that the job starts, and `roots` hold what it may import.
Status CheckReplicasFormGroup(const vertex::CustomJob& job, const std::string& program,
                              const Strings& roots);

}  // namespace shunter::launcher
