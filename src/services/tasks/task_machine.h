#pragma once

#include "api/pipeline/pipeline.h"
#include "api/spec/machine_table.h"

namespace shunter::tasks {

// Gives the pool the smallest of Vertex's machines that has `resources`, whose placeholders are
// expanded, and its accelerators. The pool has its container already.
Status ChooseMachine(const pipeline::Resources& resources, const spec::MachineTable& table,
                     vertex::WorkerPoolSpec& pool);

}  // namespace shunter::tasks
