#pragma once

#include "services/jobs/machine.h"

namespace shunter::jobs {

// The command of a pipeline's task is written for a container, which is thrown away after it. This
// changes the replica to run on a machine's own software and leave nothing behind there.
void FitTaskToMachine(const vertex::WorkerPoolSpec& pool, const Software& software,
                      node::Replica& replica);

}  // namespace shunter::jobs
